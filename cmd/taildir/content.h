/*
 * The bytes of an open file, by offset, whether it is packed or not. Offsets leave out the zeros
 * that start a file which was truncated under a writer that does not append.
 */
#pragma once

#include "base/buf.h"

/* An archive can be read this far back from the last read without unpacking it again. */
#define LOOK_BACK ((uint64_t)256)

struct content {
	int fd;            /* the caller's */
	const char *kind;  /* ".gz", ".zst", or NULL if it is not packed */
	uint64_t base;     /* the zeros left out */
	const char *error; /* why the last read fell short, if that was not the end */

	struct archive *archive;
	struct buf window;
	uint64_t window_at;
};

/* Finds base anew. */
void content_start(struct content *c);

/* Appends up to len bytes to out, and returns them. */
struct span content_read(struct content *c, struct buf *out, size_t len, uint64_t offset);

/* For an archive this unpacks all that is left. */
uint64_t content_size(struct content *c);

/* Frees what unpacking takes. The next read starts again from the top. */
void content_rest(struct content *c);
