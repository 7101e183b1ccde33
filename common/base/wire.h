/* Fields in stored files and messages: little-endian integers, and bytes after a 32-bit length. */
#pragma once

#include <endian.h>

#include "base/buf.h"

static inline void wire_add(struct buf *out, uint64_t value, size_t width)
{
	uint64_t little = htole64(value);

	buf_add(out, &little, width);
}

static inline void wire_add_span(struct buf *out, struct span bytes)
{
	wire_add(out, bytes.len, 4);
	buf_add_span(out, bytes);
}

/* Reading past the end gives zeros and sets failed, so one check after the last field is enough. */
struct wire {
	struct span rest;
	bool failed;
};

static inline struct span wire_bytes(struct wire *w, size_t len)
{
	struct span bytes = { w->rest.data, len };

	if (w->failed || len > w->rest.len) {
		w->failed = true;
		return SPAN("");
	}
	w->rest = span_skip(w->rest, len);
	return bytes;
}

static inline uint64_t wire_get(struct wire *w, size_t width)
{
	struct span bytes = wire_bytes(w, width);
	uint64_t little = 0;

	memcpy(&little, bytes.data, bytes.len);
	return le64toh(little);
}

static inline struct span wire_span(struct wire *w)
{
	return wire_bytes(w, wire_get(w, 4));
}
