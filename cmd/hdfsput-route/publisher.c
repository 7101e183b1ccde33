#include "publisher.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/queue.h"
#include "base/stats.h"
#include "command.h"
#include "commit.h"
#include "marker.h"
#include "naming.h"
#include "pool.h"
#include "settings.h"
#include "syncset.h"

/* Finished pieces leave the journal together, at most this long after the first. */
#define SETTLE_DELAY 100

/* So many growing pieces try their folders, so that a denied path is heard of before the roll. */
#define PROBES 8

struct delivery {
	struct job job;
	struct piece *piece;
	struct delivery *next; /* in its route */
	bool complete;         /* the piece has stopped growing */
	bool busy;             /* the pool has the job */
	bool first;            /* in its route: all before it are renamed */
	bool earlier;          /* it is for an earlier DEST */
	uint64_t staged;       /* its share of the backlog */

	/* The job's. */
	bool may_rename, rename_tried, cut;
	bool finished;
	bool wants_command;
	enum step result;
	uint64_t copied;
};

static struct map unsettled; /* complete pieces, oldest first */
static struct map last_in_route;
static struct map stale_copies; /* deliveries whose live copies are behind */
static struct queue finished;
static struct backlog backlog;
static int64_t settle_due = NEVER;
static int64_t copy_due;
static bool any_stranded;
static struct buf key;
static uint64_t *published;

static void advance(struct delivery *d);

void publisher_init(void)
{
	finished = QUEUE_OF(struct delivery *);
	published = stats_counter("files published", false);
}

static struct delivery *delivery_of(struct piece *p)
{
	if (!p->delivery) {
		p->delivery = xalloc(sizeof(struct delivery));
		p->delivery->piece = p;
	}
	return p->delivery;
}

static struct span route_key(const struct piece *p)
{
	state_place_key(&key, KEY_PIECE, p->place, (struct span){ p->path, p->stem_len });
	return buf_span(&key);
}

static void start(struct delivery *d, struct job job)
{
	d->job = job;
	d->busy = true;
	pool_submit(&d->job);
}

static bool run_steps(struct job *job, struct store_error *error)
{
	struct delivery *d = (struct delivery *)job;
	struct piece *p = d->piece;

	d->result = STEP_DONE;
	if (p->phase < PHASE_READY) {
		d->rename_tried = false;
		d->result = commit_prepare(p, &d->cut, error);
	}
	d->finished = d->result != STEP_DONE || !p->length || d->may_rename;
	if (d->result == STEP_DONE && p->phase == PHASE_READY && d->may_rename) {
		d->result = commit_rename(p, d->rename_tried, error);
		d->rename_tried = true;
	}
	if (d->result == STEP_LOST)
		diag_warn("%s; %" PRIu64 " records are lost", error->text, p->records);
	if (d->result == STEP_STRANDED)
		diag_warn("%s; run with --adopt to %s", error->text,
		          p->staged ? "send again what can be sent" : "give its records up");
	if (d->result == STEP_FAILED && d->earlier) {
		size_t len = strlen(error->text);

		snprintf(error->text + len, sizeof(error->text) - len, " (for an earlier DEST%s)",
		         p->staged && p->phase < PHASE_READY ? "; --adopt sends it to this one"
		                                             : "");
	}
	return d->result != STEP_FAILED;
}

static void job_done(struct job *job)
{
	struct delivery *d = (struct delivery *)job;

	d->busy = false;
	advance(d);
}

static void settle_soon(struct delivery *d)
{
	queue_push(&finished, &d);
	if (settle_due == NEVER)
		settle_due = clock_now() + SETTLE_DELAY;
}

static void advance(struct delivery *d)
{
	while (d && d->complete && !d->busy) {
		struct piece *p = d->piece;

		if (!d->finished && (p->phase < PHASE_READY || d->first)) {
			bool compresses = p->phase < PHASE_READY && p->encoding.codec != CODEC_NONE;

			d->may_rename = d->first;
			start(d, (struct job){ .run = run_steps,
			                       .done = job_done,
			                       .heavy = compresses && p->length > MIB });
		}
		if (d->busy || !d->first)
			return;
		settle_soon(d);
		d = d->next;
		if (d)
			d->first = true;
		else
			map_remove(&last_in_route, route_key(p));
	}
}

/* A piece that is READY may have been published already, so it can only go on where it is. */
static void adopt(struct piece *p)
{
	if (!p->staged || p->phase >= PHASE_READY || naming_is_current(p))
		return;
	state_lock(p->state);
	if (p->temp)
		commit_abandon_temp(p);
	naming_adopt(p);
	free(p->temp);
	p->temp = NULL;
	state_unlock(p->state);
}

void publisher_add(struct piece *p)
{
	struct delivery *d = delivery_of(p);

	if (p->inherited) {
		if (settings.adopt)
			adopt(p);
		d->earlier = !naming_is_current(p);
		d->rename_tried = true;
		stats->added += p->phase == PHASE_RENAMED ? 0 : p->records;
		marker_hold(p);
	}
	map_put(&unsettled, MAP_KEY(p->id))->value = p;

	struct map_entry *last = map_put(&last_in_route, route_key(p));

	if (last->value)
		((struct delivery *)last->value)->next = d;
	d->first = !last->value;
	last->value = d;
	d->complete = true;
	d->staged = p->staged && !d->earlier && p->phase != PHASE_RENAMED ? p->length : 0;
	backlog.earlier += d->earlier;
	backlog.staged += d->staged;
	map_remove(&stale_copies, MAP_KEY(p->id));
	advance(d);
}

static bool run_probe(struct job *job, struct store_error *error)
{
	return commit_probe(((struct delivery *)job)->piece, error);
}

static bool run_copy(struct job *job, struct store_error *error)
{
	struct delivery *d = (struct delivery *)job;

	return commit_copy_live(d->piece, &d->copied, error);
}

static void copy_done(struct job *job)
{
	struct delivery *d = (struct delivery *)job;

	if (d->copied == d->piece->length)
		map_remove(&stale_copies, MAP_KEY(d->piece->id));
	job_done(job);
}

void publisher_growing(struct piece *p)
{
	static unsigned probes;

	if (!p->place->store)
		return;
	if (settings.live) {
		map_put(&stale_copies, MAP_KEY(p->id))->value = delivery_of(p);
	} else if (!p->delivery && probes < PROBES) {
		probes++;
		start(delivery_of(p),
		      (struct job){ .run = run_probe, .done = job_done, .optional = true });
	}
}

static void copy_live(void)
{
	copy_due = clock_now() + settings.live;
	MAP_EACH(e, &stale_copies) {
		struct delivery *d = e->value;

		if (!d->busy)
			start(d,
			      (struct job){ .run = run_copy, .done = copy_done, .optional = true });
	}
}

static void account_for(struct delivery *d)
{
	struct piece *p = d->piece;

	bool is_out = d->result == STEP_DONE && p->length;
	bool is_news = is_out && p->phase != PHASE_RENAMED;

	if (d->result == STEP_STRANDED) {
		any_stranded = true;
		return;
	}
	if (d->cut && p->phase != PHASE_RENAMED)
		++*stats_counter("files cut short", true);
	if (d->result == STEP_LOST) {
		*stats_counter("lost", true) += p->records;
	} else if (is_news) {
		stats->out += p->records;
		stats->bytes_out += p->sent.length;
		p->place->reached = true;
		++*published;
	}
	state_lock(p->state);
	marker_release(p, is_news ? p->records : 0);
	p->bucket_end = 0;
	d->wants_command = is_out && settings.command && !d->wants_command;
	if (d->wants_command) {
		p->phase = PHASE_RENAMED;
		piece_save(p);
	} else {
		piece_forget(p);
	}
	state_unlock(p->state);
}

static bool run_command(struct job *job, struct store_error *error)
{
	return command_run(((struct delivery *)job)->piece, error);
}

static void command_done(struct job *job)
{
	settle_soon((struct delivery *)job);
}

static void release(struct delivery *d)
{
	struct piece *p = d->piece;

	if (p->staged && d->result != STEP_STRANDED) {
		char *path = piece_staged_path(p);

		unlink(path);
		free(path);
	}
	backlog.staged -= d->staged;
	d->staged = 0;
	if (d->wants_command) {
		start(d, (struct job){ .run = run_command, .done = command_done, .heavy = true });
		return;
	}
	map_remove(&unsettled, MAP_KEY(p->id));
	backlog.earlier -= d->earlier;
	piece_free(p);
	free(d);
}

static void settle(void)
{
	struct syncset set = { 0 };

	for (size_t i = 0; i < queue_count(&finished); i++) {
		struct piece *p = (*(struct delivery **)queue_at(&finished, i))->piece;

		if (!p->place->store && p->length)
			syncset_add_parents(&set, p->path, piece_folder(p).len);
	}
	syncset_run(&set);
	for (size_t i = 0; i < queue_count(&finished); i++)
		account_for(*(struct delivery **)queue_at(&finished, i));
	for (struct state *s = states; s; s = s->next)
		state_commit(s);
	for (struct delivery *d; queue_pop(&finished, &d);)
		release(d);
	settle_due = NEVER;
}

void publisher_pump(void)
{
	pool_pump();
	if (settle_due != NEVER && (!pool_busy() || clock_now() >= settle_due))
		settle();
	if (stale_copies.count && clock_now() >= copy_due)
		copy_live();
}

void publisher_watch(struct waiter *w)
{
	pool_watch(w);
	waiter_until(w, settle_due);
	if (stale_copies.count)
		waiter_until(w, copy_due);
}

struct backlog publisher_backlog(void)
{
	backlog.pieces = unsettled.count;
	return backlog;
}

bool publisher_idle(void)
{
	return !unsettled.count;
}

int64_t publisher_oldest(void)
{
	return unsettled.oldest ? piece_begun(unsettled.oldest->value) : 0;
}

enum status publisher_close(void)
{
	map_free(&unsettled, NULL);
	map_free(&last_in_route, NULL);
	map_free(&stale_copies, NULL);
	queue_free(&finished);
	buf_free(&key);
	if (*stats_counter("lost", true) || *stats_counter("files cut short", true))
		return STATUS_DATA;
	return any_stranded ? STATUS_AGAIN : STATUS_OK;
}
