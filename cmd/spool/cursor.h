/*
 * A reader's saved position: the journal DIR/FOLDER/NAME, with its home at NAME.d beside it.
 * Records are held until every cursor in CURSORS has passed them; one in REPLAYS holds nothing.
 */
#pragma once

#include "disk/journal.h"
#include "segment.h"

#define CURSORS "cursors"
#define REPLAYS "replays"
#define DEFAULT_CURSOR "default"

struct cursor {
	char *path, *home;
	struct place place;
	uint64_t stream;
	bool receipted;
	bool is_new;
	struct journal *journal;
};

/* A name that does not match [A-Za-z0-9_-]+ is a usage error. */
void cursor_check_name(const char *name);

/*
 * Opens and locks it, or makes it at the oldest record. A place that is not true of the spool is
 * reported, and moved back under a new stream id.
 */
void cursor_open(struct cursor *c, const char *dir, const char *folder, const char *name);

/* Makes one of CURSORS unless it exists. Its reader may be starting at the same moment. */
void cursor_declare(const char *dir, const char *name);

/* Reads one of CURSORS, which may be in use, as cursor_open would find it. False if it is absent.
 */
bool cursor_peek(struct cursor *c, const char *dir, const char *name);

void cursor_save(struct cursor *c);

/* Deletes an open cursor, which must still be closed. What is in its home stays. */
void cursor_delete(struct cursor *c);

void cursor_close(struct cursor *c);

/* The names in CURSORS, as the keys of a map for the caller to free. */
struct map cursor_names(const char *dir);
