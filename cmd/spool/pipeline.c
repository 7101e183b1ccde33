/* A spool in a pipeline: put, get, or both halves in one loop. */
#include <inttypes.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/io.h"
#include "base/progress.h"
#include "base/stats.h"
#include "base/stop.h"
#include "delivery.h"
#include "intake.h"
#include "spool.h"

/* Closing a watch takes the kernel milliseconds, so a short run looks for itself instead. */
#define WATCH_AFTER 500
#define LOOK_INTERVAL 20

/*
 * Input waits for a reader that takes this many bytes a millisecond, since unpacking a backlog
 * would cost more than the wait. It never waits longer than PATIENCE for one that falls short.
 */
#define BRISK_READER (32 * KIB)
#define PATIENCE 80

struct pipeline {
	bool puts, gets, follows;
	struct tail tail;
	struct space space;
	struct cache cache;
	struct intake intake;
	struct cursor cursor;
	struct delivery delivery;
	struct waiter waiter;

	int watch; /* for what other processes add */
	int64_t watch_at, look_at;
	int64_t patient_until, backlog_at;
	uint64_t first_byte;
};

static uint64_t backlog(const struct pipeline *p)
{
	uint64_t done = p->cursor.place.records;

	return p->tail.end.records > done ? p->tail.end.records - done : 0;
}

static void show_backlog(struct pipeline *p)
{
	const struct place *end = &p->tail.end;

	stats->backlog_records = backlog(p);
	stats->backlog_bytes = backlog(p) ? end->bytes - p->cursor.place.bytes : 0;
	if (!backlog(p)) {
		stats->backlog_since = 0;
	} else if (!stats->backlog_since || clock_now() >= p->backlog_at) {
		stats->backlog_since = scan_time_after(p->tail.dir, p->cursor.place, *end);
		p->backlog_at = clock_now() + SECOND;
	}
	if (!p->follows && !p->puts && p->delivery.scan.at.bytes > p->first_byte)
		progress_show(p->delivery.scan.at.bytes - p->first_byte,
		              end->bytes - p->first_byte);
}

static void begin_delivery(struct pipeline *p, const struct options *o)
{
	cursor_open(&p->cursor, p->tail.dir, CURSORS, options_cursor(o));
	if (!p->cursor.place.segment)
		p->cursor.place = scan_oldest(p->tail.dir, NULL);
	p->first_byte = p->cursor.place.bytes;
	if (backlog(p) && (p->puts || diag_verbose))
		diag_note("resuming with %" PRIu64 " records that an earlier run left in '%s'",
		          backlog(p), o->dir);
	delivery_begin(&p->delivery, p->tail.dir, &p->cursor, p->cursor.place,
	               p->puts ? &p->cache : NULL, o->consume);
	p->watch_at = clock_now() + WATCH_AFTER;
}

static void begin(struct pipeline *p, const struct options *o)
{
	p->watch = -1;
	p->cache = CACHE_INIT;
	if (p->gets)
		delivery_open(&p->delivery);
	if (p->puts)
		intake_open(&p->intake, o->files);
	tail_open(&p->tail, o->dir, p->puts || p->follows, p->puts);
	if (p->gets)
		begin_delivery(p, o);
	for (size_t i = 0; !p->gets && i < o->cursors.count; i++)
		cursor_declare(p->tail.dir, o->cursors.items[i]);
	space_open(&p->space, &p->tail, p->puts ? o->max_size : 0, p->puts ? o->retain : NEVER);
	if (p->puts)
		intake_begin(&p->intake, &p->tail, &p->space, p->gets ? &p->cache : NULL);
}

static bool input_is_open(const struct pipeline *p)
{
	return p->puts && !p->intake.ended;
}

/* Then no more backlog is delivered, so that the stages after this one can finish. */
static bool winding_up(const struct pipeline *p)
{
	return stop_requested() || (p->puts && (p->intake.lost || inlet_broken(p->intake.inlet)));
}

/* A stage whose cursor cannot move would only fill up. */
static bool is_misused(const struct pipeline *p)
{
	return p->puts && p->gets && source_peeking(p->delivery.source);
}

static bool expects_more(const struct pipeline *p)
{
	return p->gets && !winding_up(p) && (p->follows || input_is_open(p));
}

static void notice_others(struct pipeline *p)
{
	char events[4096];

	if (clock_now() >= p->watch_at) {
		p->watch_at = NEVER;
		p->watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		if (inotify_add_watch(p->watch, p->tail.dir, IN_MODIFY | IN_MOVED_TO) < 0)
			io_close(&p->watch);
		p->look_at = 0;
	}
	if (clock_now() < p->look_at &&
	    (p->watch < 0 || read(p->watch, events, sizeof(events)) <= 0))
		return;
	p->look_at = p->watch < 0 ? clock_now() + LOOK_INTERVAL : NEVER;
	tail_refresh(&p->tail);
}

static bool deliver(struct pipeline *p)
{
	struct delivery *d = &p->delivery;
	uint64_t before = stats->bytes_out;

	if (delivery_pump(d, p->space.full))
		space_moved(&p->space);
	if (is_misused(p) || source_gone(d->source)) {
		stop_request();
		return false;
	}
	if (p->puts ? inlet_ending(p->intake.inlet) : !p->follows)
		source_ending(d->source);

	bool sent = delivery_step(d, p->tail.durable, winding_up(p));
	int64_t now = clock_now();

	if (sent) {
		int64_t earned = (int64_t)((stats->bytes_out - before) / BRISK_READER);

		p->patient_until = (p->patient_until > now ? p->patient_until : now) + earned;
		p->patient_until =
			p->patient_until < now + PATIENCE ? p->patient_until : now + PATIENCE;
	} else if (p->space.full ||
	           (source_has_room(d->source) && p->cursor.place.segment &&
	            p->cursor.place.segment + 1 < d->scan.at.segment && !p->puts)) {
		/* The receipts are what frees space, here or for a put elsewhere. */
		source_hurry(d->source);
	}
	show_backlog(p);
	return sent;
}

static bool input_should_wait(struct pipeline *p)
{
	struct delivery *d = &p->delivery;

	if (!p->gets || !cache_is_full(&p->cache) || !d->live || winding_up(p))
		return false;
	return source_has_room(d->source) ? tail_unsynced(&p->tail)
	                                  : clock_now() < p->patient_until;
}

static bool is_finished(struct pipeline *p)
{
	struct delivery *d = &p->delivery;

	if (input_is_open(p) || expects_more(p) || tail_unsynced(&p->tail))
		return false;
	if (!p->gets || source_gone(d->source) || is_misused(p))
		return true;
	if (!source_has_room(d->source))
		return false;
	if (delivery_step(d, p->tail.durable, winding_up(p)))
		return false;
	delivery_drain(d);
	return winding_up(p) || source_gone(d->source) || delivery_caught_up(d, p->tail.end);
}

static void take_turn(struct pipeline *p)
{
	struct waiter *w = &p->waiter;

	space_pump(&p->space);

	bool waits = input_should_wait(p);
	bool got_on = p->puts && intake_step(&p->intake, waits);

	if (!p->puts)
		tail_pump(&p->tail);
	if (p->gets)
		got_on |= deliver(p);
	if (got_on)
		return;
	if (expects_more(p))
		notice_others(p);
	if (!p->puts)
		tail_start_sync(&p->tail);
	if (!input_is_open(p) && !expects_more(p) && !tail_unsynced(&p->tail) &&
	    (!p->gets || is_misused(p) || source_has_room(p->delivery.source)))
		return;
	if (p->puts)
		intake_watch(&p->intake, w);
	if (p->gets)
		delivery_watch(&p->delivery, w);
	if (expects_more(p)) {
		waiter_add(w, p->watch, POLLIN);
		waiter_until(w, p->look_at);
		waiter_until(w, p->watch_at);
	}
	if (waits && !input_should_wait(p))
		waiter_until(w, 0);
	else if (waits && !source_has_room(p->delivery.source))
		waiter_until(w, p->patient_until);
	tail_watch(&p->tail, w);
	space_watch(&p->space, w);
	waiter_wait(w);
}

/* A look at a spool must not leave behind a cursor that would hold its records for ever. */
static void drop_unused_cursor(struct pipeline *p)
{
	struct map names = cursor_names(p->tail.dir);

	if (p->cursor.is_new && !p->cursor.receipted && names.count > 1 && !p->puts &&
	    source_foreign(p->delivery.source) &&
	    !strcmp(strrchr(p->cursor.path, '/') + 1, DEFAULT_CURSOR))
		cursor_delete(&p->cursor);
	map_free(&names, NULL);
}

static int end_delivery(struct pipeline *p, bool whole)
{
	struct delivery *d = &p->delivery;

	delivery_pump(d, true);
	progress_end();
	drop_unused_cursor(p);
	if (is_misused(p)) {
		diag_warn("the reader gives no receipts, so '%s' would never be emptied; put 'via' "
		          "before "
		          "that command, look with 'spool cat', or give --consume",
		          p->tail.dir);
		whole = false;
	} else if (!source_gone(d->source) && !delivery_caught_up(d, p->tail.end)) {
		diag_note("%" PRIu64 " records wait in '%s' for the next run", backlog(p),
		          p->tail.dir);
		whole = false;
	}

	bool misused = is_misused(p);
	int status = delivery_close(d, whole);

	cursor_close(&p->cursor);
	return misused ? STATUS_USAGE : status;
}

static int run(struct pipeline *p, const struct options *o)
{
	int status;

	begin(p, o);
	while (!is_finished(p))
		take_turn(p);

	bool whole = !p->puts || (!p->intake.lost && !inlet_broken(p->intake.inlet));

	if (p->puts)
		intake_close(&p->intake);
	tail_seal(&p->tail);
	if (p->gets) {
		status = end_delivery(p, whole);
	} else {
		status = whole ? STATUS_OK : STATUS_AGAIN;
		stats_summary();
	}
	tail_close(&p->tail);
	cache_free(&p->cache);
	waiter_free(&p->waiter);
	io_close(&p->watch);
	return status;
}

int run_stage(const struct options *o)
{
	return run(&(struct pipeline){ .puts = true, .gets = true }, o);
}

int run_put(const struct options *o)
{
	return run(&(struct pipeline){ .puts = true }, o);
}

int run_get(const struct options *o)
{
	return run(&(struct pipeline){ .gets = true, .follows = !o->once }, o);
}
