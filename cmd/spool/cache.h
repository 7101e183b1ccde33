/*
 * The batches that this process has just stored, kept so that a reader who is keeping up does not
 * need them unpacked again. It starts as CACHE_INIT.
 */
#pragma once

#include "base/queue.h"
#include "frame.h"

#define CACHE_SIZE (5 * MIB / 2)

/* Milliseconds. A disk that takes longer is slow. */
#define QUICK_SYNC 2

struct cached {
	struct place end;
	struct buf lines;
	uint64_t hash; /* taken while the lines were in the CPU's cache */
};

struct cache {
	struct queue batches, spares;
	size_t size, limit;
};

#define CACHE_INIT ((struct cache){ QUEUE_OF(struct cached), QUEUE_OF(struct buf), 0, CACHE_SIZE })

static inline bool cache_is_full(const struct cache *c)
{
	return c->size >= c->limit;
}

/* Batches wait here for their sync, so a slow disk needs more room to keep the stages busy. */
void cache_fit(struct cache *c, int64_t sync_time);

/* Takes the lines, unless the cache is full. Either way the buffer is left empty. */
void cache_put(struct cache *c, struct place end, struct buf *lines);

/* Swaps that frame's lines into an empty buffer, if they are there. Forgets all before them. */
bool cache_take(struct cache *c, struct place end, struct buf *lines, uint64_t *hash);

void cache_free(struct cache *c);
