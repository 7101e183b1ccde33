/* A first-in, first-out queue of values of one size. It starts as QUEUE_OF(type). */
#pragma once

#include "base/buf.h"

struct queue {
	size_t size;
	size_t first;
	struct buf items;
};

#define QUEUE_OF(type) ((struct queue){ .size = sizeof(type) })

static inline size_t queue_count(const struct queue *q)
{
	return q->items.len / q->size - q->first;
}

/* The i-th oldest, or NULL past the end. It lasts until the next push or pop. */
static inline void *queue_at(const struct queue *q, size_t i)
{
	return i < queue_count(q) ? q->items.data + (q->first + i) * q->size : NULL;
}

static inline void queue_push(struct queue *q, const void *item)
{
	buf_add(&q->items, item, q->size);
}

/* Copies the oldest to item, unless that is NULL, and removes it. */
static inline bool queue_pop(struct queue *q, void *item)
{
	if (!queue_count(q))
		return false;
	if (item)
		memcpy(item, queue_at(q, 0), q->size);
	if (++q->first >= queue_count(q)) {
		buf_drop(&q->items, q->first * q->size);
		q->first = 0;
	}
	return true;
}

static inline void queue_free(struct queue *q)
{
	buf_free(&q->items);
	q->first = 0;
}
