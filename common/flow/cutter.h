/*
 * Cuts input that has no marks into batches of whole lines. A line over RECORD_MAX streams to the
 * rejects, and is counted in stats->in. A zeroed cutter is ready for use.
 */
#pragma once

#include "base/buf.h"

struct cutter {
	struct buf data;
	size_t given;   /* as the last batch */
	size_t scanned; /* and found to hold no newline */
	bool overlong;
};

/* Ends the life of the last batch, and returns the buffer to which input is appended. */
struct buf *cutter_input(struct cutter *c);

/* The whole lines that have come, if any. */
bool cutter_take(struct cutter *c, struct span *lines);

/* Swaps those lines into an empty buffer. */
void cutter_hand_over(struct cutter *c, struct buf *lines);

/* At the end of an input, once cutter_take has nothing: ends a last line that lacks its newline. */
void cutter_finish(struct cutter *c);

/* The same for input that was cut off: that line goes to the rejects. */
void cutter_abandon(struct cutter *c, const char *reason);

void cutter_free(struct cutter *c);
