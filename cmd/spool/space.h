/* Room in a spool: its cap, the margin left on the disk, and the deletion of delivered segments. */
#pragma once

#include "tail.h"

struct space {
	uint64_t cap;   /* 0 for none */
	int64_t retain; /* how long delivered records are kept, or NEVER */

	/* The rest is private. */
	struct tail *tail;
	uint64_t segment, older; /* the bytes in the segments before that one */
	uint64_t checked_at;     /* the end of the newest when the disk was last looked at */
	bool disk_short, full;
	char slowest[256];
	int64_t tidy_at;
};

void space_open(struct space *s, struct tail *tail, uint64_t cap, int64_t retain);

/* The size at which a segment is ended. */
uint64_t space_segment_size(const struct space *s);

/* Whether more may be stored. It deletes what it must, and says when the answer changes. */
bool space_has_room(struct space *s);

/* A write has found the disk full. */
void space_exhausted(struct space *s);

/* A cursor has been saved, so there may be something to delete. */
void space_moved(struct space *s);

/* Deletes what has expired, when it is time to look. */
void space_pump(struct space *s);
void space_watch(const struct space *s, struct waiter *w);
