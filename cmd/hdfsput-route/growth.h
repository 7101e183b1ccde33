/*
 * The bytes of a piece that is growing, in memory and on the local disk. Plain text for a local
 * DEST grows there, under its temporary name. Everything else is staged in the state folder, and so
 * is a file that DEST stops taking. For the main thread.
 */
#pragma once

#include "base/retry.h"
#include "state.h"
#include "syncset.h"

struct growth {
	struct piece *piece;
	struct buf pending; /* the caller appends whole records */
	uint64_t written;
	uint64_t records, written_records;

	/* The rest is private. */
	int fd;
	bool exists, name_synced;
	uint64_t sent_to_disk;
};

/* stall is called to pass the time until trouble->due, when nothing can be written. */
void growth_init(void (*stall)(const struct retry *trouble));

/* Unless the piece is staged, it must be committed to the journal before the first flush. */
void growth_start(struct growth *g, struct piece *p);

/* Writes what is pending, however long that takes. */
void growth_flush(struct growth *g);

/* Flushes, and adds what has to be synced for the written bytes to be durable. */
void growth_prepare_sync(struct growth *g, struct syncset *set);

void growth_end(struct growth *g);

/* What growing pieces have staged. */
uint64_t growth_staged(void);

/* How much may be staged in all, given that staged is: --max-staged, or less on a full disk. */
uint64_t growth_staging_limit(uint64_t staged);

/* Whether staging has no space in reserve, so that records should not gather in memory. */
bool growth_is_cramped(void);

/* Gives back the space that was kept for a full disk. */
void growth_close(void);
