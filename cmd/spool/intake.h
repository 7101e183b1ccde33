/* The half of a spool that stores its input, and gives the receipts for it. */
#pragma once

#include "base/retry.h"
#include "cache.h"
#include "flow/inlet.h"
#include "space.h"

struct intake {
	struct inlet *inlet;
	bool ended; /* the input has, and all of it is stored, or cannot be */
	bool lost;  /* a stop came while the disk was full */

	/* The rest is private. */
	struct tail *tail;
	struct space *space;
	struct cache *cache;
	struct queue owed;
	struct buf lines; /* with mark, a batch that has yet to be stored */
	struct mark mark;
	bool holding, reading;
	struct retry retry;
	int64_t next_sync;
};

/* First thing after the command line, to meet the writer; then the rest. cache may be NULL. */
void intake_open(struct intake *i, struct cli_list files);
void intake_begin(struct intake *i, struct tail *tail, struct space *space, struct cache *cache);

/* Stores a batch, unless told to wait. Syncs and receipts go on either way. True if it got on. */
bool intake_step(struct intake *i, bool wait);

void intake_watch(struct intake *i, struct waiter *w);
void intake_close(struct intake *i);
