#include "alike.h"

#include "base/hash.h"
#include "ledger.h"
#include "names.h"

/* A list is named by a key and a stem, or one of these, which no stem can be. */
#define ALL SPAN("/all")
#define UNFOLLOWED SPAN("/unfollowed")

static struct map lists; /* the first entry of each */

static void leave(struct alike_entry *e)
{
	if (!e->log)
		return;
	if (e->next)
		e->next->previous = e->previous;
	if (e->previous)
		e->previous->next = e->next;
	else if (e->next)
		map_put(&lists, MAP_KEY(e->list))->value = e->next;
	else
		map_remove(&lists, MAP_KEY(e->list));
	e->log = NULL;
}

static void join(struct alike_entry *e, struct log *log, struct span name)
{
	uint64_t list = hash_of(name, log->print.key);

	if (e->log && e->list == list)
		return;
	leave(e);

	struct map_entry *first = map_put(&lists, MAP_KEY(list));

	*e = (struct alike_entry){ .log = log, .list = list, .next = first->value };
	if (e->next)
		e->next->previous = e;
	first->value = e;
}

void alike_update(struct log *log)
{
	struct span stem = name_stem(log->path), first_stem = name_stem(log->origin);

	join(&log->alike[0], log, ALL);
	join(&log->alike[1], log, log->followed ? stem : UNFOLLOWED);
	if (log->followed && !span_equal(stem, first_stem))
		join(&log->alike[2], log, first_stem);
	else
		leave(&log->alike[2]);
}

void alike_remove(struct log *log)
{
	for (size_t i = 0; i < ALIKE_ENTRIES; i++)
		leave(&log->alike[i]);
}

static void collect(struct queue *logs, uint64_t key, struct span name)
{
	uint64_t list = hash_of(name, key);

	for (struct alike_entry *e = map_get(&lists, MAP_KEY(list)); e; e = e->next)
		queue_push(logs, &e->log);
}

struct queue alike_all(uint64_t key)
{
	struct queue logs = QUEUE_OF(struct log *);

	collect(&logs, key, ALL);
	return logs;
}

struct queue alike_related(uint64_t key, const char *path)
{
	struct queue logs = QUEUE_OF(struct log *);
	struct span name = name_plain(path);

	collect(&logs, key, UNFOLLOWED);
	for (size_t len = name.len; len; len--)
		if (len == name.len || name_is_joint(name.data[len]))
			collect(&logs, key, (struct span){ name.data, len });
	return logs;
}
