#include "chores.h"

#include <stdlib.h>

#include "base/queue.h"
#include "base/stats.h"
#include "base/wire.h"
#include "commit.h"
#include "naming.h"
#include "pool.h"

struct dead_name {
	struct state *state;
	struct place *place;
	char *path;
	int64_t since;
};

static struct job look, sweep;
static struct queue dead_names; /* the sweep's, while it runs */
static bool sweeping, last_sweep_started;
static int64_t sweep_due = NEVER;
static uint64_t out_when_swept;

static bool run_look(struct job *job, struct store_error *error)
{
	struct store_file file;
	const char *base;
	struct place *place = naming_base(&base);
	enum store_outcome outcome = place_stat(place, *base ? base : "/", &file, error);

	(void)job;
	return outcome == STORE_DONE || outcome == STORE_ABSENT;
}

static void look_done(struct job *job)
{
	(void)job;
}

void chores_init(void)
{
	const char *base;

	dead_names = QUEUE_OF(struct dead_name);
	look = (struct job){ .run = run_look, .done = look_done, .optional = true };
	if (naming_base(&base)->store)
		pool_submit(&look);
}

static bool run_sweep(struct job *job, struct store_error *error)
{
	(void)job;
	(void)error;
	for (struct dead_name name; queue_pop(&dead_names, &name); free(name.path))
		commit_sweep(name.state, name.place, name.path, name.since);
	return true;
}

static void sweep_done(struct job *job)
{
	(void)job;
	for (struct state *s = states; s; s = s->next)
		state_commit(s);
	sweeping = false;
	sweep_due = clock_now() + MINUTE;
}

static void start_sweep(void)
{
	for (struct state *s = states; s; s = s->next) {
		state_lock(s);
		MAP_EACH(e, journal_entries(s->journal)) {
			struct wire value = { .rest = *(struct span *)e->value };
			struct dead_name name = { .state = s };
			const char *path;

			if (*e->key.data != KEY_DEAD_NAME)
				continue;
			name.place = state_split_key(e->key, &path);
			name.path = xstrdup(path);
			name.since = (int64_t)wire_get(&value, 8);
			queue_push(&dead_names, &name);
		}
		state_unlock(s);
	}
	sweep_due = NEVER;
	out_when_swept = stats->out;
	sweeping = queue_count(&dead_names) != 0;
	sweep = (struct job){ .run = run_sweep, .done = sweep_done, .optional = true };
	if (sweeping)
		pool_submit(&sweep);
}

void chores_pump(void)
{
	if (sweeping)
		return;
	if (sweep_due == NEVER && stats->out != out_when_swept)
		sweep_due = clock_now() + MINUTE;
	if (clock_now() >= sweep_due)
		start_sweep();
}

void chores_watch(struct waiter *w)
{
	waiter_until(w, sweep_due);
}

bool chores_finish(void)
{
	if (!sweeping && !last_sweep_started) {
		last_sweep_started = true;
		start_sweep();
	}
	return !sweeping;
}

void chores_close(void)
{
	queue_free(&dead_names);
}
