/* stat, verify, rewind and remove. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/progress.h"
#include "base/units.h"
#include "cursor.h"
#include "disk/home.h"
#include "scan.h"
#include "spool.h"
#include "tail.h"

static void print_time(const char *prefix, const char *name, int64_t wall)
{
	printf("%s%s %s\n", prefix, name, wall ? units_time(wall).text : "-");
}

static void print_count(const char *prefix, const char *name, uint64_t count)
{
	printf("%s%s %" PRIu64 "\n", prefix, name, count);
}

static uint64_t beyond(uint64_t end, uint64_t start)
{
	return end > start ? end - start : 0;
}

static uint64_t print_cursor(const struct tail *tail, const char *name)
{
	char *prefix = xprintf("cursor.%s.", name);
	struct cursor c;

	cursor_peek(&c, tail->dir, name);

	uint64_t waiting = beyond(tail->end.records, c.place.records);
	uint64_t staged = home_owed(c.home).records;

	print_count(prefix, "waiting", waiting);
	print_time(prefix, "waiting-since", scan_time_after(tail->dir, c.place, tail->end));
	print_count(prefix, "staged", staged);
	cursor_close(&c);
	free(prefix);
	return waiting + staged;
}

static uint64_t size_on_disk(const char *dir)
{
	struct queue numbers = segment_list(dir);
	uint64_t size = 0;

	for (uint64_t number; queue_pop(&numbers, &number);)
		size += segment_bytes(dir, number);
	queue_free(&numbers);
	return size;
}

int run_stat(const struct options *o)
{
	struct tail tail;

	tail_open(&tail, o->dir, false, false);

	struct place oldest = scan_oldest(tail.dir, NULL);
	struct map names = cursor_names(tail.dir);
	uint64_t held = beyond(tail.end.records, oldest.records);
	uint64_t undelivered = names.count ? 0 : held;

	print_count("", "records", held);
	print_count("", "bytes", beyond(tail.end.bytes, oldest.bytes));
	print_count("", "bytes-on-disk", size_on_disk(tail.dir));
	print_time("", "oldest", scan_time_after(tail.dir, oldest, tail.end));
	MAP_EACH(e, &names) {
		uint64_t left = print_cursor(&tail, e->key.data);

		undelivered = left > undelivered ? left : undelivered;
	}
	print_count("", "undelivered", undelivered);
	map_free(&names, NULL);
	tail_close(&tail);
	io_finish_stdout();
	return STATUS_OK;
}

int run_verify(const struct options *o)
{
	struct tail tail;
	struct scan scan;
	struct buf lines = { 0 };
	uint64_t good = 0;

	tail_open(&tail, o->dir, false, false);
	scan_open(&scan, tail.dir, (struct place){ 0 });
	for (struct frame f; scan_peek(&scan, tail.end, &f); buf_clear(&lines)) {
		good += scan_take(&scan, &f, &lines) ? f.records : 0;
		progress_show(scan.at.bytes, tail.end.bytes);
	}
	progress_end();
	if (tail.debris)
		diag_note("'%s' ends with %" PRIu64 " bytes of a batch that was never committed",
		          o->dir, tail.debris);

	uint64_t faults = scan.faults + (tail.damaged && !scan.faults);

	printf("%" PRIu64 " records are whole; %" PRIu64 " stretches are damaged or missing\n",
	       good, faults);
	scan_close(&scan);
	buf_free(&lines);
	tail_close(&tail);
	io_finish_stdout();
	return faults ? STATUS_DATA : STATUS_OK;
}

static void open_existing(const struct options *o, struct tail *tail, struct cursor *c)
{
	tail_open(tail, o->dir, false, false);
	if (!cursor_peek(c, tail->dir, options_cursor(o)))
		die(STATUS_NO_INPUT, "'%s' has no cursor '%s'", o->dir, options_cursor(o));
	cursor_close(c);
	cursor_open(c, tail->dir, CURSORS, options_cursor(o));
}

int run_rewind(const struct options *o)
{
	int64_t since = options_time(o->since, 0);
	struct tail tail;
	struct cursor c;
	struct scan scan;
	struct frame f;

	open_existing(o, &tail, &c);
	options_check_since(o, since, tail.dir);
	scan_open(&scan, tail.dir, scan_oldest(tail.dir, NULL));
	scan.since = since;

	uint64_t before = c.place.records;

	/* Never forward: that would skip records that nobody has had. */
	if (scan_peek(&scan, tail.end, &f) && place_before(scan.at, c.place)) {
		c.place = scan.at;
		c.stream = random_id();
		cursor_save(&c);
	}
	printf("%" PRIu64 " records will be delivered again\n", beyond(before, c.place.records));
	scan_close(&scan);
	cursor_close(&c);
	tail_close(&tail);
	io_finish_stdout();
	return STATUS_OK;
}

int run_remove(const struct options *o)
{
	struct tail tail;
	struct cursor c;

	if (!o->cursors.count)
		die_usage("say which cursor to remove with --cursor");
	open_existing(o, &tail, &c);
	if (home_owed(c.home).files)
		die(STATUS_AGAIN, "the sink of '%s' has files to publish; run its pipeline first",
		    c.path);
	cursor_delete(&c);
	cursor_close(&c);
	tail_close(&tail);
	return STATUS_OK;
}
