/*
 * The newest segment: where the spool ends, how much of it is durable, and the token of each stream
 * that feeds it. Any number of processes may share a spool. Each appends, or catches up with the
 * others, under a lock on DIR/lock, so that it never meets a write in progress.
 *
 * A batch is committed once its last frame is synced. What a crash leaves after the last whole
 * batch was never acknowledged, and the next writer cuts it off. Bad bytes that a later frame says
 * were synced are damage instead, and stay.
 */
#pragma once

#include "base/map.h"
#include "base/waiter.h"
#include "segment.h"

struct tail {
	char *dir;
	struct place end, durable;
	struct place head;     /* of the newest segment */
	int64_t begun;         /* when that segment took its first record, or 0 */
	int64_t quickest_sync; /* of those in the background, or 0 */
	uint64_t debris;       /* bytes after the end, which a writer would cut off */
	bool damaged; /* it has damage, so no token is trusted until the next one is begun */

	/* The rest is private. */
	bool writing;
	int lock;
	struct segment segment;
	struct map tokens;
	int64_t latest;
	struct place parts_end; /* of a batch that is not whole yet */
	struct buf packed;
	struct helper *syncer;
	struct place syncing;
	int64_t sync_began;
	bool unsealed;
};

/* Makes the spool if create is set; otherwise its absence ends the process. */
void tail_open(struct tail *t, const char *dir, bool create, bool writing);

/* Takes in what other processes have added. */
void tail_refresh(struct tail *t);

bool tail_token(const struct tail *t, uint64_t stream, struct token *token);

/* Appending and rolling happen between these two. A batch in parts must be whole by the second. */
void tail_lock(struct tail *t);
void tail_unlock(struct tail *t);

/* f is as for frame_pack, but for taken and synced. False, with errno, if the disk is full. */
bool tail_append(struct tail *t, struct frame *f, struct span lines);

/* Begins a new segment, and fails in the same way. */
bool tail_roll(struct tail *t);

static inline bool tail_unsynced(const struct tail *t)
{
	return place_before(t->durable, t->end);
}

static inline bool tail_syncing(const struct tail *t)
{
	return t->syncing.segment;
}

/* A sync in the background, which tail_pump notices the end of. */
void tail_start_sync(struct tail *t);
void tail_pump(struct tail *t);
void tail_watch(const struct tail *t, struct waiter *w);

/* Waits until all is durable. */
void tail_sync(struct tail *t);

/* Adds a frame that vouches for the last batches, so that damage to them is not taken for debris.
 */
void tail_seal(struct tail *t);

void tail_close(struct tail *t);
