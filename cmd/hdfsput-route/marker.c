#include "marker.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/units.h"
#include "base/wire.h"
#include "naming.h"
#include "pool.h"
#include "settings.h"

#define MARKER "_DONE."
#define SUCCESS "_SUCCESS"

/* A bucket's entry in a journal. */
struct tally {
	uint64_t records; /* published, and in no marker */
	uint64_t total;   /* of a marker that is being made, or 0 */
	int64_t end;
	bool passed;
};

struct bucket {
	struct job job;
	struct span key;
	struct place *place;
	const char *folder;
	struct state *states;
	int64_t end;
	size_t holds;
	bool passed; /* event time has, by the grace period */
	bool owes;   /* it may have records that are in no marker */
	bool asked;  /* whether it has a marker from an earlier run */
	bool busy;
	bool complete; /* the job's copy of passed, which it may set */
	bool changed;
	struct bucket *next_changed;
};

struct listing {
	struct map writers;
	struct map own; /* the names of this writer's markers */
	uint64_t total; /* the highest of them */
	bool has_success;
};

static struct map buckets;
static size_t busy_count;
static struct bucket *changed; /* those that marker_pump has yet to look at */

static void note_change(struct bucket *b)
{
	if (b->changed)
		return;
	b->changed = true;
	b->next_changed = changed;
	changed = b;
}

/* A run that has only late records learns from the marker that they are. */
static bool should_ask(const struct bucket *b, int64_t wall)
{
	return !b->asked && wall - settings.grace >= b->end;
}

static struct tally get_tally(struct state *s, struct span key)
{
	struct wire w = { 0 };
	struct tally t = { 0 };

	if (journal_get(s->journal, key, &w.rest)) {
		t.records = wire_get(&w, 8);
		t.total = wire_get(&w, 8);
		t.end = (int64_t)wire_get(&w, 8);
		t.passed = wire_get(&w, 8);
	}
	return t;
}

static void put_tally(struct state *s, struct span key, struct tally t)
{
	uint64_t value[] = { htole64(t.records), htole64(t.total), htole64((uint64_t)t.end),
		             htole64(t.passed) };

	journal_put(s->journal, key, MAP_KEY(value));
}

static struct bucket *bucket_at(struct span key, int64_t end)
{
	struct map_entry *e = map_put(&buckets, key);
	struct bucket *b = e->value;

	if (!b) {
		e->value = b = xalloc(sizeof(*b));
		b->key = e->key;
		b->place = state_split_key(e->key, &b->folder);
	}
	if (end > b->end) {
		b->end = end;
		b->passed = false;
	}
	note_change(b);
	return b;
}

static struct bucket *bucket_of(const struct piece *p)
{
	struct buf key = { 0 };

	state_place_key(&key, KEY_BUCKET, p->place, piece_folder(p));

	struct bucket *b = bucket_at(buf_span(&key), p->bucket_end);

	buf_free(&key);
	return b;
}

void marker_resume(void)
{
	for (struct state *s = states; s && settings.marker; s = s->next) {
		state_lock(s);
		MAP_EACH(e, journal_entries(s->journal)) {
			if (*e->key.data != KEY_BUCKET)
				continue;

			struct tally t = get_tally(s, e->key);
			struct bucket *b = bucket_at(e->key, t.end);

			b->passed |= t.passed && t.end == b->end;
			b->owes = true;
		}
		state_unlock(s);
	}
}

void marker_hold(const struct piece *p)
{
	if (p->bucket_end)
		bucket_of(p)->holds++;
}

void marker_release(const struct piece *p, uint64_t records_published)
{
	if (!p->bucket_end)
		return;

	struct bucket *b = bucket_of(p);
	struct tally t = get_tally(p->state, b->key);

	t.records += records_published;
	t.end = b->end;
	t.passed = b->passed;
	put_tally(p->state, b->key, t);
	b->holds--;
	b->owes = true;
}

/* A slot may hold the buckets of another pipeline, whose time this one says nothing about. */
static bool is_ours(const struct bucket *b)
{
	const char *base;

	return settings.marker && naming_base(&base) == b->place &&
	       span_starts(span_of(b->folder), span_of(base)) && b->folder[strlen(base)] == '/';
}

void marker_advance(struct state *s, int64_t event_time)
{
	int64_t wall = clock_wall();

	MAP_EACH(e, &buckets) {
		struct bucket *b = e->value;

		if (should_ask(b, wall))
			note_change(b);
		if (b->passed || event_time - settings.grace < b->end || !is_ours(b))
			continue;

		struct tally t = get_tally(s, b->key);

		t.end = b->end;
		t.passed = b->passed = true;
		note_change(b);
		put_tally(s, b->key, t);
	}
}

static void note_name(const char *name, const struct store_file *file, void *arg)
{
	struct listing *l = arg;
	const char *dot = strrchr(name, '.');
	uint64_t total;

	(void)file;
	l->has_success |= !strcmp(name, SUCCESS);
	if (!span_starts(span_of(name), SPAN(MARKER)) || dot <= name + strlen(MARKER) ||
	    !units_parse_number(span_of(dot + 1), &total))
		return;

	struct span writer = span_between(name + strlen(MARKER), dot);

	map_put(&l->writers, writer);
	if (span_equal(writer, span_of(settings.marker))) {
		map_put(&l->own, span_of(name));
		l->total = total > l->total ? total : l->total;
	}
}

static void forget_listing(struct listing *l)
{
	map_free(&l->writers, NULL);
	map_free(&l->own, NULL);
	*l = (struct listing){ 0 };
}

static bool list(struct bucket *b, struct listing *l, struct store_error *error)
{
	forget_listing(l);
	return place_list(b->place, b->folder, note_name, l, error) <= STORE_ABSENT;
}

static bool change_file(struct bucket *b, const char *name, bool make, struct store_error *error)
{
	char *path = xprintf("%s/%s", b->folder, name);
	bool done = make ? place_touch(b->place, path, error) == STORE_DONE
	                 : place_delete(b->place, path, error) <= STORE_ABSENT;

	free(path);
	return done;
}

/* The second listing is what lets the last of several writers see all the others. */
static bool make_marker(struct bucket *b, uint64_t total, struct listing *l,
                        struct store_error *error)
{
	char *name = xprintf(MARKER "%s.%" PRIu64, settings.marker, total);
	bool done = total < l->total || (change_file(b, name, true, error) && list(b, l, error));

	MAP_EACH(e, &l->own)
		if (done && total == l->total && strcmp(e->key.data, name) != 0)
			done = change_file(b, e->key.data, false, error);
	if (done && settings.writers && l->writers.count >= settings.writers && !l->has_success)
		done = change_file(b, SUCCESS, true, error);
	free(name);
	return done;
}

/* Finishes the marker that s was making, if any; with take_in, starts one for its new records. */
static bool mark_from(struct bucket *b, struct state *s, bool take_in, struct listing *l,
                      struct store_error *error)
{
	state_lock(s);

	struct tally t = get_tally(s, b->key);

	if (take_in && t.records) {
		t.total = l->total + t.records;
		t.records = 0;
		put_tally(s, b->key, t);
	}
	state_unlock(s);
	state_commit(s);
	if (t.total && !make_marker(b, t.total, l, error))
		return false;
	state_lock(s);
	t = get_tally(s, b->key);
	t.total = 0;
	if (t.records)
		put_tally(s, b->key, t);
	else
		journal_remove(s->journal, b->key);
	state_unlock(s);
	return true;
}

static bool run_marking(struct job *job, struct store_error *error)
{
	struct bucket *b = (struct bucket *)job;
	struct listing l = { 0 };
	bool done = list(b, &l, error);

	for (struct state *s = b->states; s && done; s = s->next)
		done = mark_from(b, s, false, &l, error);
	b->complete |= l.own.count != 0;
	for (struct state *s = b->states; s && done && b->complete; s = s->next) {
		done = mark_from(b, s, true, &l, error);
		state_commit(s);
	}
	forget_listing(&l);
	return done;
}

static void marking_done(struct job *job)
{
	struct bucket *b = (struct bucket *)job;

	b->owes |= !b->complete;
	b->passed |= b->complete && clock_wall() >= b->end;
	b->busy = false;
	busy_count--;
	note_change(b);
}

void marker_pump(void)
{
	while (changed) {
		struct bucket *b = changed;

		changed = b->next_changed;
		b->changed = false;
		if (b->busy || b->holds)
			continue;
		if (!b->owes || !is_ours(b)) {
			free(map_remove(&buckets, b->key));
		} else if (b->passed || should_ask(b, clock_wall())) {
			b->job = (struct job){ .run = run_marking, .done = marking_done };
			b->states = states;
			b->complete = b->passed;
			b->owes = false;
			b->asked = b->busy = true;
			busy_count++;
			pool_submit(&b->job);
		}
	}
}

bool marker_waiting(void)
{
	return buckets.count != 0;
}

bool marker_idle(void)
{
	return !busy_count;
}

void marker_close(void)
{
	map_free(&buckets, free);
}
