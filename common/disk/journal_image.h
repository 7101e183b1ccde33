/*
 * The format of a journal, and its reading. Only journal.c uses this.
 *
 * The file is a header sector and two halves of equal size, all of it written when it is made, so
 * that a commit needs no new block and no change of metadata.
 *
 *	header: the version line, zeros, and a random id in the last 8 bytes
 *	frame:  checksum (8), length of the rest (4), sequence (8), order (1), changes
 *	change: present (1), key, value
 *
 * Frames start on sector boundaries, so a torn write cannot harm an earlier one. The checksum is
 * seeded by the id, so stored values cannot pose as frames. A half starts with a snapshot: a frame
 * that holds every entry, and whose order is log2 of the half's size (it is 0 in the others). The
 * state is the newest snapshot and the frames after it that continue its sequence.
 *
 * A commit appends a frame or, if the half is full, writes a snapshot to the other half; its sync
 *is the commit point. To grow, the file is extended until the first half covers both old ones.
 *
 * The spare gets the same writes, after that sync and with none of its own. It can be behind but
 * never ahead, unless the file has been damaged: that is how damage is told from a torn commit.
 */
#pragma once

#include "base/buf.h"

#define SECTOR ((size_t)512)
#define FRAME_HEAD 21

/* One of the two files, as it was found. */
struct image {
	struct buf bytes;
	bool exists, labelled;
	uint64_t id;
	unsigned order; /* 0 if it holds no state */
	uint64_t start, end, sequence;
	uint64_t highest; /* the sequence of the newest whole frame anywhere in it */
};

struct frame {
	uint64_t sequence, size;
	unsigned order;
	struct span changes;
};

static inline uint64_t whole_sectors(uint64_t size)
{
	return (size + SECTOR - 1) / SECTOR * SECTOR;
}

static inline uint64_t half_size(unsigned order)
{
	return (uint64_t)1 << order;
}

static inline uint64_t file_size(unsigned order)
{
	return SECTOR + 2 * half_size(order);
}

/* The caller frees im->bytes. Dies if the file is there and cannot be read, or of another version.
 */
void image_read(struct image *im, const char *path, const char *kind, unsigned version);

/* Whether a whole frame starts at offset. */
bool image_frame(struct image *im, uint64_t offset, struct frame *f);

/* Whether it holds a state, and shows no sign of having held a later one. */
bool image_is_whole(const struct image *im);

/* The one to go by. */
struct image *image_newer(struct image *own, struct image *spare);
