/* The half of a spool that passes stored batches on, one for each frame, and moves a cursor. */
#pragma once

#include "cache.h"
#include "cursor.h"
#include "flow/source.h"
#include "scan.h"
#include "text/record.h"

struct delivery {
	struct source *source;
	struct scan scan;
	bool stamp; /* give a record that has no timestamp header its arrival time */
	bool live;  /* the last batch came from the cache, or there is no backlog */

	/* The rest is private. */
	const char *dir;
	struct cursor *cursor;
	struct cache *cache;
	struct place started, sent;
	int64_t save_at;
	struct buf lines, stamped;
	struct record record;
};

/* First thing after the command line, to meet the reader. */
void delivery_open(struct delivery *d);

/* With no cursor it starts after from and nothing is saved. cache may be NULL too. */
void delivery_begin(struct delivery *d, const char *dir, struct cursor *cursor, struct place from,
                    struct cache *cache, bool consume);

/* Takes receipts, and saves the cursor when that is due or now is set. True if it did save. */
bool delivery_pump(struct delivery *d, bool now);

/* Sends the next batch that ends by limit, if there is room; with only_live, only from the cache.
 */
bool delivery_step(struct delivery *d, struct place limit, bool only_live);

/* Whether every record up to limit has been sent. */
bool delivery_caught_up(struct delivery *d, struct place limit);

/* Waits for the receipts. A seek may leave more to send. */
void delivery_drain(struct delivery *d);

void delivery_watch(struct delivery *d, struct waiter *w);

/* Returns the exit status. Unless whole, it is 75, here and in the stages that follow. */
int delivery_close(struct delivery *d, bool whole);
