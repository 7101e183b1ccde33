/* A hash table from bytes to pointers. It copies keys and never frees values. Zeroed, it is empty.
 */
#pragma once

#include "base/buf.h"

struct map_entry {
	struct map_entry *chain;
	struct map_entry *older, *newer;
	uint64_t hash;
	void *value;
	struct span key; /* followed by a NUL; lasts until the entry is removed */
};

struct map {
	struct map_entry **buckets;
	size_t bucket_count;
	size_t count;
	struct map_entry *oldest, *newest;
	uint64_t seed;
};

/* Visits the entries in the order in which they were added. The body may remove the current one. */
#define MAP_EACH(e, map)                                                                           \
	for (struct map_entry *e = (map)->oldest, *e##_next; e && (e##_next = e->newer, true);     \
	     e = e##_next)

/* The bytes of a variable, as a key. */
#define MAP_KEY(variable) ((struct span){ (const char *)&(variable), sizeof(variable) })

/* NULL if the key is absent. */
void *map_get(const struct map *m, struct span key);

/* Finds the key's entry, or adds one with a NULL value. */
struct map_entry *map_put(struct map *m, struct span key);

/* Returns the value that the key had, or NULL. */
void *map_remove(struct map *m, struct span key);

/* Empties the map, passing each value to release unless that is NULL. */
void map_free(struct map *m, void (*release)(void *value));
