/* Memory, borrowed bytes and the one growable buffer. Running out of memory ends the process. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/diag.h"

#define KIB ((uint64_t)1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

/* The caller frees what these return. xalloc zeroes it. */
__attribute__((returns_nonnull)) void *xalloc(size_t size);
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *xprintf(const char *format, ...);

/* Bytes that someone else owns. */
struct span {
	const char *data;
	size_t len;
};

#define SPAN(literal) ((struct span){ "" literal, sizeof(literal) - 1 })
#define SPAN_ARGS(s) (int)(s).len, (s).data /* for "%.*s" */

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

static inline struct span span_between(const char *start, const char *end)
{
	return (struct span){ start, (size_t)(end - start) };
}

static inline struct span span_skip(struct span s, size_t count)
{
	return (struct span){ s.data + count, s.len - count };
}

static inline const char *span_end(struct span s)
{
	return s.data + s.len;
}

static inline bool span_starts(struct span s, struct span prefix)
{
	return s.len >= prefix.len && (!prefix.len || !memcmp(s.data, prefix.data, prefix.len));
}

static inline bool text_ends(const char *text, const char *suffix)
{
	size_t len = strlen(text), tail = strlen(suffix);

	return len >= tail && !strcmp(text + len - tail, suffix);
}

static inline bool span_equal(struct span a, struct span b)
{
	return a.len == b.len && span_starts(a, b);
}

/* Moves the piece before the next separator, or the last piece, out of *rest. */
static inline bool span_split(struct span *rest, char separator, struct span *piece)
{
	if (!rest->len)
		return false;
	const char *at = memchr(rest->data, separator, rest->len);

	*piece = at ? span_between(rest->data, at) : *rest;
	*rest = span_skip(*rest, piece->len + (at != NULL));
	return true;
}

size_t span_count(struct span s, char byte);

/* A copy with a NUL after it, for the caller to free. */
char *span_dup(struct span s);

/*
 * A zeroed buf is empty. Once it has data, BUF_SLACK readable bytes follow its capacity, so that
 * vector code may load past the end of the contents.
 */
struct buf {
	char *data;
	size_t len;
	size_t cap;
};

#define BUF_SLACK 64

void buf_grow(struct buf *b, size_t extra);

/* Makes room for extra bytes and returns where they go. The caller adds to len. */
static inline char *buf_room(struct buf *b, size_t extra)
{
	if (!b->data || b->cap - b->len < extra)
		buf_grow(b, extra);
	return b->data + b->len;
}

static inline void buf_add(struct buf *b, const void *data, size_t len)
{
	if (len)
		memcpy(buf_room(b, len), data, len);
	b->len += len;
}

static inline void buf_add_span(struct buf *b, struct span s)
{
	buf_add(b, s.data, s.len);
}

static inline void buf_add_text(struct buf *b, const char *text)
{
	buf_add(b, text, strlen(text));
}

static inline void buf_add_byte(struct buf *b, char byte)
{
	*buf_room(b, 1) = byte;
	b->len++;
}

static inline struct span buf_span(struct buf *b)
{
	buf_room(b, 0);
	return (struct span){ b->data, b->len };
}

PRINTF_LIKE(2) void buf_printf(struct buf *b, const char *format, ...);

/* Appends s, with %XX for each byte that is_plain refuses. */
static inline void buf_add_percent(struct buf *b, struct span s,
                                   bool (*is_plain)(unsigned char byte))
{
	static const char hex[] = "0123456789ABCDEF";
	char *out = buf_room(b, 3 * s.len);

	for (size_t i = 0; i < s.len; i++) {
		unsigned char byte = (unsigned char)s.data[i];

		if (is_plain(byte)) {
			*out++ = (char)byte;
		} else {
			*out++ = '%';
			*out++ = hex[byte >> 4];
			*out++ = hex[byte & 15];
		}
	}
	b->len = (size_t)(out - b->data);
}

/* The contents with a NUL after them, valid until the next change. */
const char *buf_text(struct buf *b);

/* Removes count bytes from the front. */
void buf_drop(struct buf *b, size_t count);

void buf_swap(struct buf *a, struct buf *b);

/* Empties b, and gives back the memory that a giant record took. */
void buf_clear(struct buf *b);

/* Leaves b empty and usable. */
void buf_free(struct buf *b);
