#include "cache.h"

#include "base/hash.h"

#define SIZE_PER_MILLISECOND (4 * MIB)
#define LARGEST_SIZE (20 * MIB)

void cache_fit(struct cache *c, int64_t sync_time)
{
	size_t wanted = sync_time > QUICK_SYNC
	                        ? (size_t)(sync_time - QUICK_SYNC) * SIZE_PER_MILLISECOND
	                        : 0;

	c->limit = wanted < CACHE_SIZE ? CACHE_SIZE : wanted < LARGEST_SIZE ? wanted : LARGEST_SIZE;
}

void cache_put(struct cache *c, struct place end, struct buf *lines)
{
	struct cached batch = { .end = end };

	if (cache_is_full(c)) {
		buf_clear(lines);
		return;
	}
	batch.hash = hash_of(buf_span(lines), 0);

	/* A small batch is copied, so that it does not tie up a large buffer. */
	if (lines->len < lines->cap / 4) {
		buf_add_span(&batch.lines, buf_span(lines));
		buf_clear(lines);
	} else {
		buf_swap(&batch.lines, lines);
		queue_pop(&c->spares, lines);
	}
	c->size += batch.lines.cap + sizeof(batch);
	queue_push(&c->batches, &batch);
}

static void keep_spare(struct cache *c, struct buf *b)
{
	buf_clear(b);
	if (b->cap >= BATCH_SIZE / 2 &&
	    c->size + (queue_count(&c->spares) + 1) * b->cap <= c->limit)
		queue_push(&c->spares, b);
	else
		buf_free(b);
}

bool cache_take(struct cache *c, struct place end, struct buf *lines, uint64_t *hash)
{
	const struct cached *oldest;

	while ((oldest = queue_at(&c->batches, 0)) && !place_before(end, oldest->end)) {
		struct cached batch = *oldest;
		bool found = batch.end.check == end.check;

		queue_pop(&c->batches, NULL);
		c->size -= batch.lines.cap + sizeof(batch);
		if (found) {
			buf_swap(lines, &batch.lines);
			*hash = batch.hash;
		}
		keep_spare(c, &batch.lines);
		if (found)
			return true;
	}
	return false;
}

void cache_free(struct cache *c)
{
	for (struct cached batch; queue_pop(&c->batches, &batch);)
		buf_free(&batch.lines);
	for (struct buf spare; queue_pop(&c->spares, &spare);)
		buf_free(&spare);
	queue_free(&c->batches);
	queue_free(&c->spares);
}
