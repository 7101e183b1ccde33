/*
 * The position file is a journal. Under each 8-byte id it holds that log's fields, in the order of
 * encode. Positions are saved lazily, since a durable stage holds the true ones and says so by a
 * seek; an id is saved before it is first used.
 */
#include "ledger.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/wire.h"
#include "disk/journal.h"

#define KIND "positions"
#define FORMAT 1
#define BEGUN SPAN("begun")
#define RECEIPTED SPAN("receipted")
#define SAVE_DELAY SECOND

static struct journal *journal;
static struct map logs, by_inode;
static struct map touched; /* ids, of removed logs too */
static int64_t due = NEVER;

static void encode(const struct log *log, struct buf *out)
{
	const uint64_t numbers[] = { log->print.key,     log->acked.offset,   log->acked.sample,
		                     log->receipted,     log->inode.number,   log->inode.birth,
		                     log->unpacked.size, log->unpacked.mtime, log->group,
		                     (uint64_t)log->lost };
	size_t rungs = RUNGS;

	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		wire_add(out, numbers[i], 8);
	wire_add_span(out, span_of(log->path));
	wire_add_span(out, span_of(log->origin));
	while (rungs && !log->print.rungs[rungs - 1])
		rungs--;
	for (size_t i = 0; i < rungs; i++)
		wire_add(out, log->print.rungs[i], 4);
}

static struct log *decode(struct span id, struct wire w)
{
	struct log *log = xalloc(sizeof(*log));

	log->id = wire_get(&(struct wire){ id, false }, 8);
	log->print.key = wire_get(&w, 8);
	log->acked.offset = wire_get(&w, 8);
	log->acked.sample = wire_get(&w, 8);
	log->receipted = wire_get(&w, 8);
	log->inode.number = wire_get(&w, 8);
	log->inode.birth = wire_get(&w, 8);
	log->unpacked.size = wire_get(&w, 8);
	log->unpacked.mtime = wire_get(&w, 8);
	log->group = wire_get(&w, 8);
	log->lost = (int64_t)wire_get(&w, 8);
	log->path = span_dup(wire_span(&w));
	log->origin = span_dup(wire_span(&w));
	for (size_t i = 0; i < RUNGS; i++)
		log->print.rungs[i] = (uint32_t)wire_get(&w, 4);
	log->sent = log->acked;
	return log;
}

static void enter(struct log *log)
{
	map_put(&logs, MAP_KEY(log->id))->value = log;
	if (log->inode.number)
		map_put(&by_inode, MAP_KEY(log->inode))->value = log;
	alike_update(log);
}

void ledger_open(const char *path)
{
	journal = journal_open(path, KIND, FORMAT);
	MAP_EACH(e, journal_entries(journal))
		if (e->key.len == sizeof(uint64_t))
			enter(decode(e->key, (struct wire){ *(struct span *)e->value, false }));
}

void ledger_close(void)
{
	ledger_commit();
	journal_close(journal);
}

static bool has(struct span key)
{
	struct span value;

	return journal_get(journal, key, &value);
}

bool ledger_is_new(void)
{
	return !has(BEGUN) && !journal_damaged(journal);
}

bool ledger_receipted(void)
{
	return has(RECEIPTED);
}

const struct map *ledger_logs(void)
{
	return &logs;
}

struct log *ledger_find(uint64_t id)
{
	return map_get(&logs, MAP_KEY(id));
}

struct log *ledger_by_inode(struct inode inode)
{
	return map_get(&by_inode, MAP_KEY(inode));
}

void ledger_touch(struct log *log)
{
	map_put(&touched, MAP_KEY(log->id));
	if (due == NEVER)
		due = clock_now() + SAVE_DELAY;
}

struct log *ledger_add(const struct print *print, const char *path)
{
	struct log *log = xalloc(sizeof(*log));

	log->id = random_id();
	log->print = *print;
	log->agreed = true;
	log->path = xstrdup(path);
	log->origin = xstrdup(path);
	enter(log);
	ledger_touch(log);
	due = 0;
	return log;
}

void ledger_set_inode(struct log *log, struct inode inode)
{
	struct log *earlier = ledger_by_inode(inode);

	if (earlier == log)
		return;
	if (earlier) {
		earlier->inode = (struct inode){ 0 };
		ledger_touch(earlier);
	}
	if (ledger_by_inode(log->inode) == log)
		map_remove(&by_inode, MAP_KEY(log->inode));
	log->inode = inode;
	log->unpacked = (struct stamp){ 0 };
	if (inode.number)
		map_put(&by_inode, MAP_KEY(inode))->value = log;
	ledger_touch(log);
}

void ledger_set_path(struct log *log, const char *path, uint64_t group)
{
	if (log->group == group && !strcmp(log->path, path))
		return;
	free(log->path);
	log->path = xstrdup(path);
	alike_update(log);
	log->group = group;
	ledger_touch(log);
}

void ledger_set_key(struct log *log, uint64_t key)
{
	log->print.key = key;
	alike_update(log);
	ledger_touch(log);
}

void ledger_set_followed(struct log *log, bool followed)
{
	log->followed = followed;
	alike_update(log);
}

void ledger_remove(struct log *log)
{
	ledger_set_inode(log, (struct inode){ 0 });
	alike_remove(log);
	map_remove(&logs, MAP_KEY(log->id));
	free(log->path);
	free(log->origin);
	free(log);
}

void ledger_renumber(struct log *log)
{
	ledger_touch(log);
	map_remove(&logs, MAP_KEY(log->id));
	log->id = random_id();
	map_put(&logs, MAP_KEY(log->id))->value = log;
	ledger_touch(log);
	due = 0;
}

void ledger_acknowledge(struct log *log, struct place place, bool by_receipt)
{
	log->acked = place;
	log->agreed = true;
	log->receipted = by_receipt;
	ledger_touch(log);
	if (by_receipt && !ledger_receipted()) {
		journal_put(journal, RECEIPTED, SPAN(""));
		due = 0;
	}
}

int64_t ledger_due(void)
{
	return due;
}

void ledger_commit(void)
{
	struct buf entry = { 0 };

	MAP_EACH(e, &touched) {
		const struct log *log = map_get(&logs, e->key);
		uint64_t id;

		memcpy(&id, e->key.data, sizeof(id));
		id = htole64(id);
		if (!log) {
			journal_remove(journal, MAP_KEY(id));
			continue;
		}
		entry.len = 0;
		encode(log, &entry);
		journal_put(journal, MAP_KEY(id), buf_span(&entry));
	}
	journal_put(journal, BEGUN, SPAN(""));
	journal_commit(journal);
	map_free(&touched, NULL);
	buf_free(&entry);
	due = NEVER;
}
