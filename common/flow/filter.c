#include "flow/filter.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/stats.h"
#include "base/stop.h"
#include "flow/inlet.h"
#include "flow/outlet.h"
#include "flow/rejects.h"

/* Output beyond this goes on as a part of its batch, so that memory stays bounded. */
#define PART_SIZE (4 * MIB)

static struct {
	const struct filter *filter;
	struct inlet *in;
	struct outlet *out;
	struct waiter waiter;
	struct record record;
	struct buf lines;
	struct mark mark; /* records counts what is in lines */
	uint64_t hurried;
} loop;

static _Noreturn void leave_without_reader(void)
{
	rejects_sync();
	if (outlet_foreign(loop.out) || !inlet_marked(loop.in))
		stop_by_broken_pipe();
	die(STATUS_AGAIN, "the stage after this one has gone");
}

static void relay(void)
{
	outlet_pump(loop.out);
	for (struct notice notice; outlet_notice(loop.out, &notice);) {
		if (notice.kind == NOTICE_STOP)
			stop_request();
		else
			inlet_tell(loop.in, &notice);
	}
	if (outlet_gone(loop.out))
		leave_without_reader();
	if (inlet_ending(loop.in))
		outlet_ending(loop.out);
}

void filter_wait(struct waiter *w)
{
	inlet_watch_control(loop.in, w);
	outlet_watch(loop.out, w);
	waiter_wait(w);
	inlet_pump(loop.in);
	relay();
}

static void send_lines(uint32_t more)
{
	struct mark mark = loop.mark;

	mark.flags |= more;
	stats->out += mark.records;
	loop.mark.records = 0;
	rejects_sync();
	outlet_send(loop.out, &loop.lines, &mark);
	while (!outlet_has_room(loop.out))
		filter_wait(&loop.waiter);
}

void filter_emit(struct record *rec)
{
	if (loop.lines.len >= PART_SIZE)
		send_lines(MARK_MORE);

	size_t start = loop.lines.len;

	rec->has_field |= loop.filter->sets_headers;
	record_write(rec, &loop.lines);
	if (loop.lines.len - start <= RECORD_MAX + 1) {
		loop.mark.records++;
		return;
	}
	loop.lines.len = start;
	rejects_add(rec, "the record has grown beyond 64 MiB");
}

void filter_emit_line(struct span line)
{
	if (loop.lines.len >= PART_SIZE)
		send_lines(MARK_MORE);
	buf_add_span(&loop.lines, line);
	buf_add_byte(&loop.lines, '\n');
	loop.mark.records++;
}

enum verdict filter_reject(struct record *rec, const char *reason, ...)
{
	char text[512];
	va_list args;

	va_start(args, reason);
	vsnprintf(text, sizeof(text), reason, args);
	va_end(args);
	rejects_add(rec, text);
	return RECORD_CONSUMED;
}

/* Whatever the callbacks did with the records, the counts add up after each batch. */
static void balance(void)
{
	uint64_t came = stats->in + stats->added;
	uint64_t went = stats->out + stats->dropped + stats->rejected;

	if (came > went)
		stats->dropped += came - went;
	else
		stats->added += went - came;
}

static void filter_batch(const struct batch *batch)
{
	const struct filter *filter = loop.filter;
	struct record *rec = &loop.record;
	bool uncounted = !batch->mark.records;

	loop.mark = batch->mark;
	loop.mark.records = 0;

	/* Only the part that is used takes memory, as long as the buffer never has to move. */
	buf_room(&loop.lines, 2 * BATCH_SIZE);
	for (struct span rest = batch->lines, line; span_split(&rest, '\n', &line);) {
		stats->in += uncounted;
		if (filter->raw)
			record_init_line(rec, line);
		else
			record_parse(rec, line);

		enum verdict verdict = filter->each(rec, filter->arg);

		if (verdict == RECORD_PASS)
			filter_emit(rec);
		else if (verdict == RECORD_DROP)
			stats->dropped++;
	}
	if (filter->after_batch)
		filter->after_batch(filter->arg);
	send_lines(0);
	balance();
}

static bool take_turn(void)
{
	struct batch batch;

	relay();

	enum inlet_event event = inlet_next(loop.in, &batch);

	if (inlet_awaited(loop.in) > loop.hurried) {
		loop.hurried = inlet_awaited(loop.in);
		outlet_hurry(loop.out);
	}
	if (event == INLET_BEGIN || inlet_head_left(loop.in))
		outlet_end(loop.out);
	if (event == INLET_BEGIN && inlet_marked(loop.in)) {
		loop.hurried = 0;
		outlet_begin(loop.out, inlet_home(loop.in));
	} else if (event == INLET_BATCH) {
		filter_batch(&batch);
	} else if (event == INLET_IDLE) {
		if (inlet_ending(loop.in))
			outlet_ending(loop.out);
		inlet_watch(loop.in, &loop.waiter);
		outlet_watch(loop.out, &loop.waiter);
		waiter_wait(&loop.waiter);
	}
	return event != INLET_END;
}

int filter_run(const struct filter *filter, struct cli_list files)
{
	loop.filter = filter;
	loop.out = outlet_open(STDOUT_FILENO);
	loop.in = inlet_open(&(struct inlet_options){ .files = files, .counts_lines = true });
	while (take_turn())
		continue;

	bool whole = !inlet_broken(loop.in);

	inlet_close(loop.in);
	whole &= outlet_close(loop.out, whole);
	record_free(&loop.record);
	buf_free(&loop.lines);
	waiter_free(&loop.waiter);
	stats_summary();
	return whole ? STATUS_OK : STATUS_AGAIN;
}
