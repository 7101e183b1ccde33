#include "pool.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

#define FAR 9
#define LONGEST_COMPARED 80

struct block {
	struct block *next;
	max_align_t data[];
};

static struct block *blocks;

void *pool_alloc(size_t size)
{
	struct block *block = xalloc(sizeof(*block) + size);

	block->next = blocks;
	blocks = block;
	return block->data;
}

const char *text_of(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	size_t size = (size_t)vsnprintf(NULL, 0, format, args) + 1;
	va_end(args);

	char *text = pool_alloc(size);

	va_start(args, format);
	vsnprintf(text, size, format, args);
	va_end(args);
	return text;
}

const char *text_of_span(struct span s)
{
	return text_of("%.*s", SPAN_ARGS(s));
}

const char *text_take(struct buf *b)
{
	const char *text = text_of_span(buf_span(b));

	buf_free(b);
	return text;
}

bool text_is(const char *text, const char *other)
{
	return text && other && !strcmp(text, other);
}

bool text_starts(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool text_among(const char *text, const char *patterns)
{
	for (struct span rest = span_of(patterns), one; span_split(&rest, ' ', &one);) {
		char pattern[LONGEST_COMPARED];

		snprintf(pattern, sizeof(pattern), "%.*s", SPAN_ARGS(one));
		if (!fnmatch(pattern, text, 0))
			return true;
	}
	return false;
}

static bool alike(char a, char b)
{
	return tolower((unsigned char)a) == tolower((unsigned char)b);
}

static unsigned least(unsigned a, unsigned b)
{
	return a < b ? a : b;
}

unsigned text_distance(const char *a, const char *b)
{
	size_t rows = strlen(a), columns = strlen(b);
	static unsigned cost[LONGEST_COMPARED + 1][LONGEST_COMPARED + 1];

	if (rows > LONGEST_COMPARED || columns > LONGEST_COMPARED)
		return FAR;
	for (size_t i = 0; i <= rows; i++) {
		for (size_t j = 0; j <= columns; j++) {
			if (!i || !j) {
				cost[i][j] = (unsigned)(i + j);
				continue;
			}
			unsigned best = least(least(cost[i - 1][j], cost[i][j - 1]) + 1,
			                      cost[i - 1][j - 1] + !alike(a[i - 1], b[j - 1]));

			if (i > 1 && j > 1 && alike(a[i - 1], b[j - 2]) &&
			    alike(a[i - 2], b[j - 1]))
				best = least(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = best;
		}
	}
	return least(cost[rows][columns], FAR);
}

const char *text_nearest(const char *text, struct list candidates)
{
	const char *best = NULL;
	unsigned limit = strlen(text) > 5 ? 3 : 2;

	LIST_EACH(const char, candidate, candidates) {
		unsigned distance = text_distance(text, candidate);

		if (distance < limit && !text_is(text, candidate)) {
			best = candidate;
			limit = distance;
		}
	}
	return best;
}

const char *text_suggest(const char *text, struct list candidates)
{
	const char *nearest = text_nearest(text, candidates);

	return nearest ? text_of("; did you mean '%s'?", nearest) : "";
}

/* A NULL follows the items. The room doubles whenever their count reaches a power of two. */
void list_add(struct list *list, const void *item)
{
	if (!(list->count & (list->count - 1))) {
		void **items = pool_alloc((2 * list->count + 2) * sizeof(void *));

		for (size_t i = 0; i < list->count; i++)
			items[i] = list->items[i];
		list->items = items;
	}
	list->items[list->count++] = (void *)item;
}

bool list_has(struct list list, const char *text)
{
	LIST_EACH(const char, item, list)
		if (text_is(item, text))
			return true;
	return false;
}

void list_add_new(struct list *list, const char *text)
{
	if (!list_has(*list, text))
		list_add(list, text);
}

struct list list_split(const char *text, const char *separators)
{
	struct list list = { 0 };

	while (*(text += strspn(text, separators))) {
		size_t len = strcspn(text, separators);

		list_add(&list, text_of_span((struct span){ text, len }));
		text += len;
	}
	return list;
}

const char *list_join(struct list list, const char *separator)
{
	struct buf out = { 0 };

	for (size_t i = 0; i < list.count; i++)
		buf_printf(&out, "%s%s", i ? separator : "", (const char *)list.items[i]);
	return text_take(&out);
}
