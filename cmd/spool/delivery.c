#include "delivery.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/stats.h"
#include "text/timestamp.h"

/* A reader that stores tokens makes up for a cursor that lags. For any other, this is the repeat.
 */
#define SAVE_INTERVAL 250

static void save(struct delivery *d)
{
	cursor_save(d->cursor);
	d->save_at = NEVER;
}

static void acked(void *arg, const struct mark *mark, bool by_receipt)
{
	struct delivery *d = arg;
	struct cursor *c = d->cursor;

	if (mark->stream != c->stream)
		return;
	place_of_token(token_span(&mark->to), &c->place);
	if (d->save_at == NEVER)
		d->save_at = clock_now() + SAVE_INTERVAL;
	if (by_receipt && !c->receipted) {
		c->receipted = true;
		save(d);
	}
}

static void send_empty(struct delivery *d, uint64_t stream, uint32_t flags)
{
	struct token here = place_token(d->sent);
	struct buf nothing = { 0 };

	source_send(d->source, &nothing,
	            &(struct mark){ .stream = stream, .from = here, .to = here, .flags = flags });
	buf_free(&nothing);
}

static void seek(void *arg, uint64_t stream, const struct token *token)
{
	struct delivery *d = arg;
	struct place held;
	bool known = place_of_token(token_span(token), &held);
	bool ahead = known && place_before(d->started, held);
	bool is_false = !known || (ahead && place_check(d->dir, held) == PLACE_FALSE);

	d->sent = ahead && !is_false ? held : d->started;
	scan_move(&d->scan, d->sent);
	if (!is_false) {
		send_empty(d, stream, MARK_RESTART);
		return;
	}
	diag_warn("the reader has records that '%s' does not, as after a restore; some may come "
	          "twice",
	          d->dir);
	d->cursor->stream = random_id();
	save(d);
	send_empty(d, stream, MARK_RESTART | MARK_RETIRE);
}

void delivery_open(struct delivery *d)
{
	*d = (struct delivery){ .source = source_open(), .save_at = NEVER };
}

void delivery_begin(struct delivery *d, const char *dir, struct cursor *cursor, struct place from,
                    struct cache *cache, bool consume)
{
	struct source_options options = { .arg = d, .consume = consume };

	d->dir = dir;
	d->cursor = cursor;
	d->cache = cache;
	d->started = d->sent = cursor ? cursor->place : from;
	scan_open(&d->scan, dir, d->started);
	if (cursor) {
		options.home = cursor->home;
		options.receipted = cursor->receipted;
		options.acked = acked;
		options.seek = seek;
	}
	source_begin(d->source, &options);
}

bool delivery_pump(struct delivery *d, bool now)
{
	source_pump(d->source);
	if (d->save_at == NEVER || (!now && clock_now() < d->save_at))
		return false;
	save(d);
	return true;
}

static void add_timestamps(struct delivery *d, int64_t arrival)
{
	char digits[24];
	struct span time = { digits,
		             (size_t)snprintf(digits, sizeof(digits), "%" PRId64, arrival) };
	struct span value;

	for (struct span rest = buf_span(&d->lines), line; span_split(&rest, '\n', &line);) {
		record_parse(&d->record, line);
		if (line.len < RECORD_MAX - 64 &&
		    !record_get(&d->record, SPAN(TIMESTAMP_HEADER), &value))
			record_append(&d->record, SPAN(TIMESTAMP_HEADER), time);
		record_write(&d->record, &d->stamped);
	}
	buf_swap(&d->lines, &d->stamped);
	buf_clear(&d->stamped);
}

bool delivery_step(struct delivery *d, struct place limit, bool only_live)
{
	struct frame f;
	uint64_t hash = 0;

	if (!source_has_room(d->source) || source_gone(d->source))
		return false;
	if (!scan_peek(&d->scan, limit, &f)) {
		d->live = true;
		return false;
	}
	d->live = d->cache && cache_take(d->cache, f.end, &d->lines, &hash);
	if (only_live && !d->live)
		return false;
	if (!scan_take(&d->scan, &f, d->live ? NULL : &d->lines))
		return true;
	if (d->stamp)
		add_timestamps(d, f.arrival);

	struct mark mark = { .arrival = f.arrival, .records = f.records, .known_hash = hash };

	if (d->cursor) {
		/* A sender names records by both tokens, and a later run would start from here. */
		if (!d->sent.segment)
			d->sent = scan_oldest(d->dir, NULL);
		mark.stream = d->cursor->stream;
		mark.from = place_token(d->sent);
		mark.to = place_token(f.end);
	}
	d->sent = f.end;
	stats->in += d->cache ? 0 : f.records;
	source_send(d->source, &d->lines, &mark);
	return true;
}

bool delivery_caught_up(struct delivery *d, struct place limit)
{
	struct frame f;

	return !scan_peek(&d->scan, limit, &f);
}

void delivery_drain(struct delivery *d)
{
	source_drain(d->source);
	delivery_pump(d, true);
}

void delivery_watch(struct delivery *d, struct waiter *w)
{
	source_watch(d->source, w);
	waiter_until(w, d->save_at);
}

int delivery_close(struct delivery *d, bool whole)
{
	*stats_counter("damaged or missing stretches", true) = d->scan.faults;
	scan_close(&d->scan);
	buf_free(&d->lines);
	buf_free(&d->stamped);
	record_free(&d->record);
	if (whole || source_gone(d->source))
		return source_close(d->source);
	source_abort(d->source);
	stats_summary();
	return STATUS_AGAIN;
}
