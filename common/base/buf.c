#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define KEPT_CAPACITY (4 * MIB)

/* Clang 14 gives clones no symbol to link to, and ThreadSanitizer crashes in the choice of one. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

static void *granted(void *memory)
{
	if (!memory)
		die(STATUS_SYSTEM, "out of memory");
	return memory;
}

void *xalloc(size_t size)
{
	return granted(calloc(1, size ? size : 1));
}

void *xrealloc(void *old, size_t count, size_t size)
{
	return granted(reallocarray(old, count ? count : 1, size));
}

char *xstrdup(const char *text)
{
	return granted(strdup(text));
}

char *xprintf(const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	int len = vasprintf(&text, format, args);
	va_end(args);
	return granted(len < 0 ? NULL : text);
}

WIDE_VECTORS size_t span_count(struct span s, char byte)
{
	size_t total = 0;
	size_t i = 0;

	/* A fixed length and a byte-wide sum let the compiler use vectors. */
	for (; i + 128 <= s.len; i += 128) {
		const char *block = s.data + i;
		unsigned char sum = 0;

		for (size_t j = 0; j < 128; j++)
			sum += block[j] == byte;
		total += sum;
	}
	for (; i < s.len; i++)
		total += s.data[i] == byte;
	return total;
}

char *span_dup(struct span s)
{
	char *copy = xalloc(s.len + 1);

	if (s.len)
		memcpy(copy, s.data, s.len);
	return copy;
}

void buf_grow(struct buf *b, size_t extra)
{
	size_t doubled = b->cap ? 2 * b->cap : 64;

	b->cap = b->len + extra > doubled ? b->len + extra : doubled;
	b->data = xrealloc(b->data, b->cap + BUF_SLACK, 1);
}

void buf_printf(struct buf *b, const char *format, ...)
{
	for (size_t room = 64;;) {
		va_list args;

		va_start(args, format);
		size_t len = (size_t)vsnprintf(buf_room(b, room), room, format, args);
		va_end(args);
		if (len < room) {
			b->len += len;
			return;
		}
		room = len + 1;
	}
}

const char *buf_text(struct buf *b)
{
	*buf_room(b, 1) = '\0';
	return b->data;
}

void buf_drop(struct buf *b, size_t count)
{
	if (!count)
		return;
	b->len -= count;
	memmove(b->data, b->data + count, b->len);
}

void buf_swap(struct buf *a, struct buf *b)
{
	struct buf held = *a;

	*a = *b;
	*b = held;
}

void buf_clear(struct buf *b)
{
	if (b->cap > KEPT_CAPACITY)
		buf_free(b);
	b->len = 0;
}

void buf_free(struct buf *b)
{
	free(b->data);
	*b = (struct buf){ 0 };
}
