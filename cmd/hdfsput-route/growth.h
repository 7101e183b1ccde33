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
	size_t ahead; /* the start of a pending record that is in the file too */
	uint64_t sent_to_disk, synced;
};

/* stall is called to pass the time until trouble->due, when nothing can be written. */
void growth_init(void (*stall)(const struct retry *trouble));

/* Unless the piece is staged, it must be committed to the journal before the first flush. */
void growth_start(struct growth *g, struct piece *p);

/* Whether the pending bytes reach the end of a block of the file. */
bool growth_fills_block(const struct growth *g);

/*
 * Then writes up to there, since whole blocks cost the kernel about half as much as odd lengths.
 * last_len is the size of the last record.
 */
void growth_write_blocks(struct growth *g, size_t last_len);

/* Writes all that is pending. Like any write here, it goes on trying for as long as it takes. */
void growth_flush(struct growth *g);

/* Flushes, and adds what has to be synced for the written bytes to be durable. */
void growth_prepare_sync(struct growth *g, struct syncset *set);

void growth_end(struct growth *g);

/* How much memory pending bytes may take, in all, before they have to be flushed. */
size_t growth_buffer_limit(void);

/* What growing pieces have staged. */
uint64_t growth_staged(void);

/* How much may be staged in all, given that staged is: --max-staged, or less on a full disk. */
uint64_t growth_staging_limit(uint64_t staged);

/* Whether staging has no space in reserve, so that records should not gather in memory. */
bool growth_is_cramped(void);

/* Gives back the space that was kept for a full disk. */
void growth_close(void);
