/*
 * A frame is one batch on disk. All numbers are little-endian:
 *
 *	magic 4, flags 2, token length 2, packed length 4, plain length 4, records 4,
 *	total records 8, total bytes 8, taken 8, arrival 8, synced 8, stream 8,
 *	checksum of the token and the packed bytes 8, checksum of the above 8,
 *	the token, the lines as one zstd frame
 *
 * The second checksum is seeded with the frame's segment and offset, so a frame is valid nowhere
 * else, not even inside a record.
 */
#pragma once

#include "flow/mark.h"

#define FRAME_HEADER 84

/* The end of a frame. As a token it can be checked against the spool. Zeroed, it is the start. */
struct place {
	uint64_t segment, offset;
	uint64_t start, check;   /* where that frame begins, and its checksum */
	uint64_t records, bytes; /* all that the spool had ever taken, up to here */
};

static inline bool place_before(struct place a, struct place b)
{
	return a.segment != b.segment ? a.segment < b.segment : a.offset < b.offset;
}

struct token place_token(struct place place);
bool place_of_token(struct span token, struct place *place);

enum frame_flag {
	FRAME_MORE = 1,   /* void unless a frame without this flag follows */
	FRAME_RETIRE = 2, /* forgets the stream's token */
	FRAME_HEAD =
		4, /* opens a segment: holds the token table, and arrival is the latest taken */
};

struct frame {
	struct place end;
	uint32_t flags, records, plain_len, body_len;
	int64_t taken;   /* by this spool */
	int64_t arrival; /* at the first spool */
	uint64_t synced; /* how much of the segment was durable when this was written */
	uint64_t stream;
	struct token token; /* its bytes come with the body */
	uint64_t body_check;
};

/*
 * Puts in out the frame that follows after, and completes f. The caller sets flags, records, the
 * times, synced, stream and token.
 */
void frame_pack(struct frame *f, struct place after, struct span lines, struct buf *out);

/* Reads a header that lies at an offset in a segment. */
bool frame_parse(struct frame *f, struct span bytes, uint64_t segment, uint64_t offset);

/* The offset in bytes of the first thing that may be a header, or bytes.len. */
size_t frame_search(struct span bytes);

/* Checks what follows the header, and fills in the token. */
bool frame_accept(struct frame *f, struct span body);

/* Appends the lines of an accepted body. */
bool frame_unpack(const struct frame *f, struct span body, struct buf *lines);
