/*
 * The steps that take a piece to its place. They block, so they run in the pool, one at a time for
 * a piece. Each may be repeated, after a failure or a crash.
 *
 * A request that got no answer may take effect at any later time. So a temporary name is given up
 * at the first doubt, and only one of a piece's names is ever renamed: the one that the journal
 * calls READY. From then on the piece is never uploaded again without the operator's word.
 */
#pragma once

#include "state.h"

/* For all but STEP_DONE, the error says why. */
enum step {
	STEP_DONE,
	STEP_FAILED,   /* for now */
	STEP_STRANDED, /* nothing can tell whether it was published; it stays in the journal */
	STEP_LOST,     /* its bytes are gone */
};

/* Brings a piece that has stopped growing to PHASE_READY. *cut is set if its end was missing. */
enum step commit_prepare(struct piece *p, bool *cut, struct store_error *error);

/* tried says whether a rename may have been sent before. */
enum step commit_rename(struct piece *p, bool tried, struct store_error *error);

/* Brings the in-use copy of a growing piece up to its last checkpoint. *copied starts as 0. */
bool commit_copy_live(struct piece *p, uint64_t *copied, struct store_error *error);

/* Finds out whether a file can be made in a growing piece's folder. */
bool commit_probe(struct piece *p, struct store_error *error);

/* Records that the temporary name is given up, for commit_sweep. Under the lock. */
void commit_abandon_temp(struct piece *p);

/*
 * Deletes a name that was given up at the time since, as a late request may have revived it, and
 * forgets it once it is too old for that.
 */
void commit_sweep(struct state *s, struct place *place, const char *path, int64_t since);
