#include "base/map.h"

#include <stdlib.h>

#include "base/hash.h"

/* The link that points to the key's entry, or the NULL link at the end of its chain. */
static struct map_entry **find(const struct map *m, struct span key, uint64_t hash)
{
	struct map_entry **link = &m->buckets[hash & (m->bucket_count - 1)];

	while (*link && ((*link)->hash != hash || !span_equal((*link)->key, key)))
		link = &(*link)->chain;
	return link;
}

static void grow(struct map *m)
{
	/* Keys come from records, whose authors must not be able to choose collisions. */
	if (!m->seed)
		m->seed = random_id();
	m->bucket_count = m->bucket_count ? 2 * m->bucket_count : 16;
	free(m->buckets);
	m->buckets = xalloc(m->bucket_count * sizeof(struct map_entry *));
	for (struct map_entry *e = m->oldest; e; e = e->newer) {
		struct map_entry **bucket = &m->buckets[e->hash & (m->bucket_count - 1)];

		e->chain = *bucket;
		*bucket = e;
	}
}

void *map_get(const struct map *m, struct span key)
{
	struct map_entry *e = m->count ? *find(m, key, hash_of(key, m->seed)) : NULL;

	return e ? e->value : NULL;
}

struct map_entry *map_put(struct map *m, struct span key)
{
	if (m->count >= m->bucket_count)
		grow(m);

	uint64_t hash = hash_of(key, m->seed);
	struct map_entry **link = find(m, key, hash);

	if (*link)
		return *link;

	struct map_entry *e = xalloc(sizeof(*e) + key.len + 1);

	if (key.len)
		memcpy(e + 1, key.data, key.len);
	e->key = (struct span){ (const char *)(e + 1), key.len };
	e->hash = hash;
	e->older = m->newest;
	*(m->newest ? &m->newest->newer : &m->oldest) = e;
	m->newest = *link = e;
	m->count++;
	return e;
}

void *map_remove(struct map *m, struct span key)
{
	struct map_entry **link = m->count ? find(m, key, hash_of(key, m->seed)) : NULL;
	struct map_entry *e = link ? *link : NULL;

	if (!e)
		return NULL;

	void *value = e->value;

	*link = e->chain;
	*(e->older ? &e->older->newer : &m->oldest) = e->newer;
	*(e->newer ? &e->newer->older : &m->newest) = e->older;
	m->count--;
	free(e);
	return value;
}

void map_free(struct map *m, void (*release)(void *value))
{
	MAP_EACH(e, m) {
		if (release)
			release(e->value);
		free(e);
	}
	free(m->buckets);
	*m = (struct map){ 0 };
}
