#include "flow/sender.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/stats.h"
#include "base/stop.h"
#include "flow/inlet.h"
#include "flow/rejects.h"

/* Read no further ahead than this, however wide the window: records can be huge. */
#define HELD_MAX (64 * MIB)

/* How long the stages before have to empty themselves, once this one has given up. */
#define LAST_WORDS (2 * SECOND)

/* librdkafka retries some refusals, such as for too few replicas, for ever and without a word. */
#define SILENCE (10 * SECOND)

#define FORMAT_INTO(text, format)                                                                  \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		vsnprintf(text, sizeof(text), format, args);                                       \
		va_end(args);                                                                      \
	} while (0)

/* A parcel and what the loop knows of it. Until it is sealed, its items have only lengths. */
struct entry {
	struct parcel parcel;
	struct entry *next;
	enum {
		FILLING,
		WAITING,
		OUT,
		DONE
	} state;
	struct buf lines; /* the records as they came, for the rejects */
	struct buf items;
	uint64_t seq; /* the receipt that is due once this and all before it are done */
};

static struct {
	const struct sender *sender;
	struct inlet *in;
	bool ended;

	struct entry *oldest, *newest;
	struct entry *spare; /* kept for their memory */
	size_t out;
	bool out_alone;

	struct span unread; /* the rest of the current batch */
	struct mark mark;
	struct place place;
	struct record rec, rejected;
	struct buf packed;

	struct retry retry, trouble;
	int64_t stuck_since;
	bool moved; /* something happened in this turn, so look again before waiting */
} loop;

static struct entry *entry_after(struct entry *before)
{
	struct entry *e = loop.spare ? loop.spare : xalloc(sizeof(*e));
	struct entry **link = before ? &before->next : &loop.oldest;

	loop.spare = e->next;
	e->next = *link;
	*link = e;
	if (!e->next)
		loop.newest = e;
	e->state = FILLING;
	e->seq = 0;
	e->parcel.count = 0;
	e->parcel.alone = false;
	return e;
}

static void entry_add(struct entry *e, struct span data, struct span line)
{
	struct parcel_item item = { .parcel = &e->parcel,
		                    .data.len = data.len,
		                    .line.len = line.len };

	buf_add_span(&e->parcel.data, data);
	buf_add_span(&e->lines, line);
	buf_add(&e->items, &item, sizeof(item));
	e->parcel.count++;
}

static void entry_seal(struct entry *e)
{
	const char *data = buf_span(&e->parcel.data).data;
	const char *line = buf_span(&e->lines).data;

	e->parcel.items = (struct parcel_item *)e->items.data;
	for (size_t i = 0; i < e->parcel.count; i++) {
		struct parcel_item *item = &e->parcel.items[i];

		item->data.data = data;
		item->line.data = line;
		data += item->data.len;
		line += item->line.len;
	}
	e->state = WAITING;
}

static void settle(struct parcel_item *item)
{
	item->settled = true;
	stats->backlog_records--;
	stats->backlog_bytes -= item->line.len + 1;
}

static void parse(struct record *rec, struct span line)
{
	if (loop.sender->raw)
		record_init_line(rec, line);
	else
		record_parse(rec, line);
}

static void reject_line(struct span line, const char *reason)
{
	parse(&loop.rejected, line);
	rejects_add(&loop.rejected, reason);
}

void sender_delivered(struct parcel_item *item)
{
	settle(item);
	stats->out++;
	stats->bytes_out += item->data.len;
}

void sender_reject(struct parcel_item *item, const char *reason, ...)
{
	char text[1024];

	FORMAT_INTO(text, reason);
	settle(item);
	reject_line(item->line, text);
}

/* Takes a parcel back, moves its unsettled records into up to that many new ones, and counts them.
 */
static size_t take_back(struct parcel *p, size_t pieces, bool alone)
{
	struct entry *old = (struct entry *)p;
	struct entry *e = old;
	size_t left = 0;

	for (size_t i = 0; i < p->count; i++)
		left += !p->items[i].settled;
	loop.out--;
	loop.out_alone = false;
	loop.moved = true;
	if (left < p->count)
		loop.stuck_since = clock_now();
	if (left == p->count && pieces == 1) {
		old->state = WAITING;
		return left;
	}
	old->state = DONE;
	for (size_t i = 0, taken = 0; taken < left; i++) {
		if (p->items[i].settled)
			continue;
		if (taken++ % ((left + pieces - 1) / pieces) == 0) {
			e = entry_after(e);
			e->parcel.alone = alone;
		}
		entry_add(e, p->items[i].data, p->items[i].line);
	}
	for (struct entry *piece = old; piece != e; piece = piece->next)
		entry_seal(piece->next);
	if (e != old) {
		e->seq = old->seq;
		old->seq = 0;
	}
	return left;
}

void sender_done(struct parcel *p)
{
	for (size_t i = 0; i < p->count; i++)
		if (!p->items[i].settled)
			sender_delivered(&p->items[i]);
	take_back(p, 1, false);
	retry_succeeded(&loop.retry);
	retry_succeeded(&loop.trouble);
}

void sender_failed(struct parcel *p, const char *cause, ...)
{
	char text[1024];

	FORMAT_INTO(text, cause);
	/* Parcels that fail together count as one failure. */
	if (take_back(p, 1, p->alone) && clock_now() >= loop.retry.due)
		retry_failed(&loop.retry, "%s", text);
}

void sender_requeue(struct parcel *p)
{
	take_back(p, 1, p->alone);
}

void sender_refused(struct parcel *p, const char *reason)
{
	if (p->alone && p->count == 1 && !p->items->settled)
		sender_reject(p->items, "%s", reason);
	take_back(p, 2, true);
}

void sender_trouble(const char *cause, ...)
{
	char text[1024];

	FORMAT_INTO(text, cause);
	retry_failed(&loop.trouble, "%s", text);
}

static struct entry *filling(void)
{
	return loop.newest && loop.newest->state == FILLING ? loop.newest : NULL;
}

static void pack_line(struct span line)
{
	const struct sender *s = loop.sender;
	struct entry *e = filling();

	parse(&loop.rec, line);
	buf_clear(&loop.packed);

	const char *reason = s->pack(&loop.rec, &loop.place, &loop.packed, s->arg);

	loop.place.index++;
	if (reason) {
		reject_line(line, reason);
		return;
	}
	if (!loop.packed.len) {
		stats->dropped++;
		return;
	}
	if (e && e->parcel.data.len + loop.packed.len > s->max_bytes) {
		entry_seal(e);
		e = NULL;
	}
	if (!loop.oldest) {
		loop.stuck_since = clock_now();
		stats->backlog_since = clock_wall();
	}
	if (!e)
		e = entry_after(loop.newest);
	entry_add(e, buf_span(&loop.packed), line);
	stats->backlog_records++;
	stats->backlog_bytes += line.len + 1;
	if (e->parcel.count >= s->max_records)
		entry_seal(e);
}

static void begin_batch(const struct batch *batch)
{
	const struct mark *m = &batch->mark;

	if (!(loop.mark.flags & MARK_MORE)) {
		/* Both tokens count: a source may cut batches differently after a restart. */
		loop.place.batch = m->stream ? hash_of(token_span(&m->to),
		                                       hash_of(token_span(&m->from), m->stream))
		                             : random_id();
		loop.place.index = 0;
	}
	loop.place.arrival = m->arrival ? m->arrival : clock_wall();
	loop.mark = *m;
	loop.unread = batch->lines;
}

static void end_batch(void)
{
	if (loop.mark.flags & MARK_MORE)
		return;
	if (loop.newest)
		loop.newest->seq = loop.mark.seq;
	else
		inlet_receipt(loop.in, loop.mark.seq);
}

/* Whether to read on: until one full parcel is waiting, and not far beyond one that is stuck. */
static bool has_room(void)
{
	size_t held = 0;

	for (struct entry *e = loop.oldest; e; e = e->next, held++)
		if (e->state == WAITING)
			return false;
	return held <= 2 * loop.sender->window && stats->backlog_bytes < HELD_MAX;
}

/* Reads until a parcel is full. False if the input is idle or has ended. */
static bool read_input(void)
{
	struct batch batch;
	struct span line;

	if (!loop.unread.len) {
		switch (inlet_next(loop.in, &batch)) {
		case INLET_END:
			loop.ended = true;
			return false;
		case INLET_IDLE:
			return false;
		case INLET_BEGIN:
			loop.mark.flags = 0;
			for (struct entry *e = loop.oldest; e; e = e->next)
				e->seq = 0;
			return true;
		case INLET_BATCH:
			begin_batch(&batch);
		}
	}
	while (span_split(&loop.unread, '\n', &line)) {
		struct entry *before = filling();

		pack_line(line);
		if (loop.newest && (before ? before : loop.newest)->state == WAITING)
			break;
	}
	if (!loop.unread.len)
		end_batch();
	return true;
}

/* Sends what may go. A parcel that is not full goes only if no more can be read into it. */
static void send_parcels(bool can_read, struct waiter *w)
{
	const struct sender *s = loop.sender;

	for (struct entry *e = loop.oldest; e; e = e->next) {
		if (e->state == OUT || e->state == DONE)
			continue;
		if ((e->state == FILLING && can_read) || loop.out >= s->window ||
		    (loop.out && (e->parcel.alone || loop.out_alone || loop.retry.failures)))
			return;
		if (loop.retry.failures && clock_now() < loop.retry.due) {
			waiter_until(w, loop.retry.due);
			return;
		}
		if (s->ready && !s->ready(s->arg))
			return;
		if (e->state == FILLING)
			entry_seal(e);
		e->state = OUT;
		loop.out++;
		loop.out_alone = e->parcel.alone;
		loop.moved = true;
		s->send(&e->parcel, s->arg);
		if (e->state != OUT)
			return;
	}
}

static void recycle_oldest(void)
{
	struct entry *e = loop.oldest;

	loop.oldest = e->next;
	if (!loop.oldest)
		loop.newest = NULL;
	buf_clear(&e->parcel.data);
	buf_clear(&e->lines);
	buf_clear(&e->items);
	e->next = loop.spare;
	loop.spare = e;
}

static void give_receipts(void)
{
	uint64_t seq = 0;

	while (loop.oldest && loop.oldest->state == DONE) {
		if (loop.oldest->seq)
			seq = loop.oldest->seq;
		recycle_oldest();
	}
	inlet_receipt(loop.in, seq);
}

/* Stops the stages before this one, and keeps what they still had. */
static void reject_rest(struct waiter *w, const char *reason)
{
	int64_t deadline = clock_now() + LAST_WORDS;
	struct batch batch;
	struct span line;

	stop_request();
	while (!loop.ended) {
		while (span_split(&loop.unread, '\n', &line))
			reject_line(line, reason);

		enum inlet_event event = inlet_next(loop.in, &batch);

		loop.ended = event == INLET_END || (event == INLET_IDLE && clock_now() >= deadline);
		if (event == INLET_BATCH)
			loop.unread = batch.lines;
		if (event == INLET_IDLE) {
			inlet_watch(loop.in, w);
			waiter_until(w, deadline);
			waiter_wait(w);
		}
	}
}

/* A head that wants receipts sends everything again. For any other, this is the last copy. */
static void give_up(struct waiter *w)
{
	static const char reason[] = "not delivered before the end of the run";
	uint64_t rejected = stats->rejected;

	if (inlet_marked(loop.in)) {
		diag_warn("giving up with %" PRIu64
		          " records unconfirmed; a restart sends them again",
		          stats->backlog_records);
		return;
	}
	if (filling())
		entry_seal(filling());
	for (struct entry *e = loop.oldest; e; e = e->next)
		for (size_t i = 0; e->state != DONE && i < e->parcel.count; i++)
			if (!e->parcel.items[i].settled)
				sender_reject(&e->parcel.items[i], reason);
	reject_rest(w, reason);
	diag_warn("giving up; %" PRIu64 " unconfirmed records are in the rejects",
	          stats->rejected - rejected);
}

static void mind_silence(struct waiter *w)
{
	if (!loop.out || loop.retry.failures || loop.trouble.failures)
		return;
	if (clock_now() < loop.stuck_since + SILENCE)
		waiter_until(w, loop.stuck_since + SILENCE);
	else
		sender_trouble("the server has confirmed nothing for 10s");
}

/* False if it had to give up. */
static bool send_all(struct waiter *w)
{
	const struct sender *s = loop.sender;

	for (;;) {
		loop.moved = false;
		s->pump(s->arg);
		give_receipts();
		inlet_pump(loop.in);

		bool reading = !loop.ended && has_room();
		bool can_read = reading && read_input();
		int64_t last_try = NEVER;

		send_parcels(can_read, w);
		mind_silence(w);
		stats->stalled = loop.oldest && (loop.retry.failures || loop.trouble.failures);
		if (loop.oldest)
			last_try = retry_give_up_at(s->give_up, loop.stuck_since,
			                            inlet_ending(loop.in));
		else if (loop.ended)
			return true;
		if (last_try != NEVER && clock_now() >= last_try)
			return false;
		if (can_read || loop.moved)
			continue;
		if (reading && !loop.ended)
			inlet_watch(loop.in, w);
		else
			inlet_watch_control(loop.in, w);
		s->watch(w, s->arg);
		waiter_until(w, last_try);
		waiter_wait(w);
	}
}

void sender_open(struct cli_list files)
{
	loop.in = inlet_open(&(struct inlet_options){ .files = files });
}

int sender_run(const struct sender *sender)
{
	struct waiter w = { 0 };

	loop.sender = sender;

	bool finished = send_all(&w);

	if (!finished)
		give_up(&w);
	if (sender->close)
		sender->close(sender->arg);
	finished = finished && !inlet_broken(loop.in);
	inlet_close(loop.in);
	waiter_free(&w);
	stats_summary();
	return finished ? STATUS_OK : STATUS_AGAIN;
}
