/* Writes buffers to an outlet's descriptor: never blocking on a pipe, and without copying if it
 * may. */
#pragma once

#include <sys/stat.h>

#include "base/queue.h"

/* As many batches as fill a pipe. */
#define SPOUT_LOANS 4

struct spout {
	uint64_t written;
	bool broken; /* the reader has closed its end */

	/* The rest is private. */
	int fd, nonblocking;
	bool is_pipe, is_file, no_lending;
	uint64_t lent_until;
	struct queue loans;
	struct buf spares[SPOUT_LOANS + 2]; /* with one being written and one being filled */
	size_t spare_count;
};

/* Owns fd. */
void spout_open(struct spout *s, int fd, mode_t mode);

/*
 * Writes what fits and returns how much, or dies. lend has the pipe refer to the bytes instead of
 * copying them. That is safe only if the reader is known to read(2) them: one that splices them on
 * would see later changes. To a file, lent bytes are written in the background, and count as taken
 * at once. Give their buffer to spout_recycle.
 */
size_t spout_write(struct spout *s, struct span bytes, bool lend);

/* Takes a buffer that has been written, leaving it zeroed. */
void spout_recycle(struct spout *s, struct buf *b);

/* An empty buffer, from among those that the reader has finished with. */
struct buf spout_spare(struct spout *s);

/* How many of the written bytes have left the pipe. */
uint64_t spout_taken(const struct spout *s);

void spout_close(struct spout *s);
