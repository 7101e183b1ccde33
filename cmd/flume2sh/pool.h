/* Strings and lists that last until the process ends, so that nothing here is ever freed. */
#pragma once

#include "base/buf.h"

/* Zeroed, it is empty. */
struct list {
	void **items;
	size_t count;
};

/* Runs the body with a variable, name, of type pointer to type, set to each item in turn. */
#define LIST_EACH(type, name, list)                                                                \
	for (type **name##_at = (type **)(list).items, *(name);                                    \
	     name##_at && ((name) = *name##_at); name##_at++)

void *pool_alloc(size_t size);
PRINTF_LIKE(1) const char *text_of(const char *format, ...);
const char *text_of_span(struct span s);

/* The contents of b, which is freed. */
const char *text_take(struct buf *b);

bool text_is(const char *text, const char *other);
bool text_starts(const char *text, const char *prefix);

/* Whether text matches one of the fnmatch patterns, which spaces separate. */
bool text_among(const char *text, const char *patterns);

/* How many bytes must be added, removed, changed or swapped, case aside; at most 9. */
unsigned text_distance(const char *a, const char *b);

/* The candidate that text is most likely a misspelling of, or NULL. */
const char *text_nearest(const char *text, struct list candidates);

/* "; did you mean 'X'?" for that candidate, or "". */
const char *text_suggest(const char *text, struct list candidates);

/* item is not NULL. */
void list_add(struct list *list, const void *item);

/* The rest are for lists of strings. */
bool list_has(struct list list, const char *text);
void list_add_new(struct list *list, const char *text);
struct list list_split(const char *text, const char *separators);
const char *list_join(struct list list, const char *separator);
