/* cat and replay: retained records once more, with no cursor touched. */
#include <stdlib.h>

#include "base/progress.h"
#include "base/units.h"
#include "base/wire.h"
#include "delivery.h"
#include "spool.h"
#include "tail.h"

#define RANGE_KEY "range"

struct range {
	int64_t since, until;
	struct place end; /* of the spool, when the range was first asked for */
};

/* Returns the exit status. */
static int send_range(struct delivery *d, const struct range *range)
{
	struct waiter w = { 0 };
	uint64_t first = d->scan.at.bytes;
	bool whole = false;

	d->scan.since = range->since;
	d->scan.until = range->until;
	source_ending(d->source);
	for (delivery_pump(d, false); !whole && !source_stopped(d->source);
	     delivery_pump(d, false)) {
		if (delivery_step(d, range->end, false)) {
			progress_show(d->scan.at.bytes - first, range->end.bytes - first);
		} else if (source_has_room(d->source)) {
			delivery_drain(d);
			whole = delivery_caught_up(d, range->end);
		} else {
			delivery_watch(d, &w);
			waiter_wait(&w);
		}
	}
	delivery_drain(d);
	progress_end();
	waiter_free(&w);

	bool faulty = d->scan.faults;
	int status = delivery_close(d, whole);

	return status == STATUS_OK && faulty ? STATUS_DATA : status;
}

static void open_to_read(struct delivery *d, struct tail *tail, const char *dir)
{
	delivery_open(d);
	tail_open(tail, dir, false, false);
	tail_sync(tail);
}

int run_cat(const struct options *o)
{
	struct delivery d;
	struct tail tail;
	struct cursor c;

	open_to_read(&d, &tail, o->dir);

	struct place from = scan_oldest(tail.dir, NULL);

	if (o->cursors.count) {
		if (!cursor_peek(&c, tail.dir, options_cursor(o)))
			die(STATUS_NO_INPUT, "'%s' has no cursor '%s'", o->dir, options_cursor(o));
		from = c.place;
		cursor_close(&c);
	}
	delivery_begin(&d, tail.dir, NULL, from, NULL, false);

	int status = send_range(&d, &(struct range){ 0, NEVER, tail.end });

	tail_close(&tail);
	return status;
}

static void check_retained(const struct options *o, const struct range *range, const char *dir)
{
	if (range->since > range->until)
		die_usage("--since is later than --until");
	options_check_since(o, range->since, dir);
	if (o->until && !o->partial && range->until > clock_wall())
		die(STATUS_DATA, "%s has not come yet; --partial gives what there is so far",
		    units_time(range->until).text);
}

/* A repeat goes by the first run's range, even where that was given from the clock, as with 2h. */
static bool recall_range(const struct options *o, struct cursor *c, struct range *range,
                         char **asked)
{
	struct wire w = { 0 };

	*asked = xprintf("%s\n%s", o->since ? o->since : "", o->until ? o->until : "");
	if (!journal_get(c->journal, SPAN(RANGE_KEY), &w.rest))
		return false;
	range->since = (int64_t)wire_get(&w, 8);
	range->until = (int64_t)wire_get(&w, 8);
	place_of_token(wire_span(&w), &range->end);
	if (!span_equal(w.rest, span_of(*asked)))
		die_usage(
			"the replay '%s' was begun with another range; give this one another name",
			o->name);
	return true;
}

static void store_range(struct cursor *c, const struct range *range, const char *asked)
{
	struct token end = place_token(range->end);
	struct buf value = { 0 };

	wire_add(&value, (uint64_t)range->since, 8);
	wire_add(&value, (uint64_t)range->until, 8);
	wire_add_span(&value, token_span(&end));
	buf_add_text(&value, asked);
	journal_put(c->journal, SPAN(RANGE_KEY), buf_span(&value));
	cursor_save(c);
	buf_free(&value);
}

/* Ends the range at its last frame, so that a finished replay stays so when older records go. */
static void trim_range(struct range *range, const char *dir, struct place *from)
{
	struct scan scan;
	struct frame f;
	struct place last = *from;

	scan_open(&scan, dir, *from);
	scan.since = range->since;
	scan.until = range->until;
	for (bool first = true; scan_peek(&scan, range->end, &f); first = false) {
		if (first)
			*from = scan.at;
		scan_take(&scan, &f, NULL);
		last = f.end;
	}
	range->end = last;
	scan_close(&scan);
}

int run_replay(const struct options *o)
{
	struct range range = { .since = options_time(o->since, 0),
		               .until = options_time(o->until, NEVER) };
	struct delivery d;
	struct tail tail;
	struct cursor c = { 0 };
	char *asked = NULL;

	open_to_read(&d, &tail, o->dir);
	if (o->name)
		cursor_open(&c, tail.dir, REPLAYS, o->name);
	if (!o->name || !recall_range(o, &c, &range, &asked)) {
		range.end = tail.end;
		check_retained(o, &range, tail.dir);
		c.place = scan_oldest(tail.dir, NULL);
		trim_range(&range, tail.dir, &c.place);
		if (o->name)
			store_range(&c, &range, asked);
	}
	if (!o->partial && c.place.records < range.end.records &&
	    c.place.records < scan_oldest(tail.dir, NULL).records)
		die(STATUS_DATA, "'%s' no longer has all of this replay; --partial gives the rest",
		    o->dir);
	d.stamp = true;
	delivery_begin(&d, tail.dir, o->name ? &c : NULL, c.place, NULL, o->consume);

	int status = send_range(&d, &range);

	cursor_close(&c);
	tail_close(&tail);
	free(asked);
	return status;
}
