#include "offsets.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/units.h"

/* The metadata of an offset is "penstock VERSION STREAM RECEIPTED". */
#define METADATA_START "penstock "
#define METADATA_VERSION 1

#define COMMIT_INTERVAL 100

typedef rd_kafka_topic_partition_list_t list_t;

void offsets_open(struct offsets *o, rd_kafka_t *client, const struct group_options *options)
{
	*o = (struct offsets){ .client = client, .options = options, .bell = bell_open() };
	o->answers = rd_kafka_queue_new(client);
	kafka_ring_for(o->answers, o->bell);
}

static void free_partition(void *value)
{
	struct partition *p = value;

	free(p->topic);
	free(p);
}

void offsets_close(struct offsets *o)
{
	rd_kafka_queue_io_event_enable(o->answers, -1, NULL, 0);
	rd_kafka_queue_destroy(o->answers);
	io_close(&o->bell);
	map_free(&o->streams, NULL);
	map_free(&o->partitions, free_partition);
}

struct partition *offsets_partition(struct offsets *o, const char *topic, int32_t number)
{
	char *name = xprintf("%s/%" PRId32, topic, number);
	struct map_entry *entry = map_put(&o->partitions, span_of(name));

	free(name);
	if (!entry->value) {
		struct partition *p = xalloc(sizeof(*p));

		p->topic = xstrdup(topic);
		p->number = number;
		entry->value = p;
	}
	return entry->value;
}

static bool is_uncommitted(const struct partition *p)
{
	return p->owned && p->placed && p->acked != p->committed;
}

static bool any_uncommitted(const struct offsets *o)
{
	MAP_EACH(entry, &o->partitions)
		if (is_uncommitted(entry->value))
			return true;
	return false;
}

static void on_commit(rd_kafka_t *client, rd_kafka_resp_err_t error, list_t *list, void *arg)
{
	struct offsets *o = arg;

	(void)client;
	for (int i = 0; !error && i < list->cnt; i++)
		error = list->elems[i].err;
	for (int i = 0; !error && i < list->cnt; i++)
		offsets_partition(o, list->elems[i].topic, list->elems[i].partition)->committed =
			list->elems[i].offset;
	o->committing = false;
	o->commit_error = error;
	o->commit_due = clock_now() + (error ? SECOND : COMMIT_INTERVAL);
}

static void start_commit(struct offsets *o)
{
	list_t *list = rd_kafka_topic_partition_list_new(0);

	MAP_EACH(entry, &o->partitions) {
		const struct partition *p = entry->value;

		if (!is_uncommitted(p))
			continue;

		rd_kafka_topic_partition_t *item =
			rd_kafka_topic_partition_list_add(list, p->topic, p->number);

		item->offset = p->acked;
		item->metadata = xprintf(METADATA_START "%d %" PRIu64 " %d", METADATA_VERSION,
		                         p->stream, p->receipted);
		item->metadata_size = strlen(item->metadata);
	}
	o->committing = true;

	rd_kafka_resp_err_t error =
		rd_kafka_commit_queue(o->client, list, o->answers, on_commit, o);

	if (error)
		on_commit(o->client, error, list, o);
	rd_kafka_topic_partition_list_destroy(list);
}

static void take_answer(struct offsets *o)
{
	bell_clear(o->bell);
	rd_kafka_queue_poll_callback(o->answers, 0);
}

void offsets_pump(struct offsets *o)
{
	if (o->committing)
		take_answer(o);
	if (!o->committing && clock_now() >= o->commit_due && any_uncommitted(o))
		start_commit(o);
}

void offsets_watch(struct offsets *o, struct waiter *w)
{
	if (o->committing)
		waiter_add(w, o->bell, POLLIN);
	else if (any_uncommitted(o))
		waiter_until(w, o->commit_due);
}

rd_kafka_resp_err_t offsets_commit(struct offsets *o, int64_t deadline)
{
	struct waiter w = { 0 };

	o->commit_error = RD_KAFKA_RESP_ERR_NO_ERROR;
	while (!o->commit_error && (o->committing || any_uncommitted(o))) {
		if (!o->committing) {
			start_commit(o);
		} else if (clock_now() >= deadline) {
			o->commit_error = RD_KAFKA_RESP_ERR__TIMED_OUT;
		} else {
			waiter_add(&w, o->bell, POLLIN);
			waiter_until(&w, deadline);
			waiter_wait(&w);
			take_answer(o);
		}
	}
	waiter_free(&w);
	return o->commit_error;
}

bool offsets_outdated(rd_kafka_resp_err_t error)
{
	return error == RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS ||
	       error == RD_KAFKA_RESP_ERR_ILLEGAL_GENERATION ||
	       error == RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID ||
	       error == RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST;
}

/* The stream id in an offset's metadata, or 0. */
static uint64_t stream_of(const rd_kafka_topic_partition_t *saved, bool *receipted)
{
	struct span rest = { saved->metadata, saved->metadata_size };
	uint64_t fields[3] = { 0 };
	struct span word;

	*receipted = false;
	if (saved->offset < 0 || !span_starts(rest, SPAN(METADATA_START)))
		return 0;
	rest = span_skip(rest, strlen(METADATA_START));
	for (size_t i = 0; i < COUNT_OF(fields) && span_split(&rest, ' ', &word); i++)
		units_parse_number(word, &fields[i]);
	if (fields[0] != METADATA_VERSION)
		die(STATUS_DATA,
		    "the group's offset for '%s' was saved by a later version of kafkaget",
		    saved->topic);
	*receipted = fields[2];
	return fields[1];
}

static void place(struct offsets *o, struct partition *p, const rd_kafka_topic_partition_t *saved,
                  int64_t first, int64_t end)
{
	bool receipted;
	uint64_t stream = stream_of(saved, &receipted);
	int64_t start = saved->offset >= 0 ? saved->offset : o->options->from_latest ? end : first;

	if (stream && stream == p->stream && start <= p->sent) {
		/* It was ours before, and what was sent then is delivered or on its way. */
		p->acked = p->acked > start ? p->acked : start;
		p->receipted |= receipted;
	} else {
		map_remove(&o->streams, MAP_KEY(p->stream));
		p->stream = stream ? stream : random_id();
		map_put(&o->streams, MAP_KEY(p->stream))->value = p;
		p->sent = p->acked = start;
		p->receipted = receipted;
	}
	p->next = p->sent;
	p->committed = stream ? saved->offset : RD_KAFKA_OFFSET_INVALID;
	p->end = end;
	p->placed = true;
}

/* Asks for the group's offsets or, by a pretended time, for the partitions' first or last. */
static rd_kafka_resp_err_t ask(struct offsets *o, list_t *list, int64_t which)
{
	for (int i = 0; i < list->cnt; i++)
		list->elems[i].offset = which;

	rd_kafka_resp_err_t error =
		which == RD_KAFKA_OFFSET_STORED
			? rd_kafka_committed(o->client, list, REQUEST_TIMEOUT)
			: rd_kafka_offsets_for_times(o->client, list, REQUEST_TIMEOUT);

	for (int i = 0; !error && i < list->cnt; i++)
		error = list->elems[i].err;
	return error;
}

static int64_t offset_in(list_t *list, const struct partition *p)
{
	return rd_kafka_topic_partition_list_find(list, p->topic, p->number)->offset;
}

static list_t *list_owned(const struct offsets *o, bool placed)
{
	list_t *list = rd_kafka_topic_partition_list_new(0);

	MAP_EACH(entry, &o->partitions) {
		const struct partition *p = entry->value;

		if (p->owned && p->placed == placed)
			rd_kafka_topic_partition_list_add(list, p->topic, p->number)->offset =
				RD_KAFKA_OFFSET_END;
	}
	return list;
}

void offsets_wake_fetchers(struct offsets *o)
{
	list_t *list = list_owned(o, true);

	if (list->cnt)
		rd_kafka_offsets_for_times(o->client, list, 1);
	rd_kafka_topic_partition_list_destroy(list);
}

rd_kafka_resp_err_t offsets_place(struct offsets *o)
{
	list_t *saved = list_owned(o, false);
	rd_kafka_resp_err_t error = RD_KAFKA_RESP_ERR_NO_ERROR;
	bool needs_ends = o->options->once;
	list_t *first = rd_kafka_topic_partition_list_copy(saved);
	list_t *end = rd_kafka_topic_partition_list_copy(saved);

	if (saved->cnt)
		error = ask(o, saved, RD_KAFKA_OFFSET_STORED);
	/* Only if need be: one partition without a leader would hold up the others. */
	for (int i = 0; i < saved->cnt; i++)
		needs_ends |= saved->elems[i].offset < 0;
	if (!error && saved->cnt && needs_ends)
		error = ask(o, first, RD_KAFKA_OFFSET_BEGINNING);
	if (!error && saved->cnt && needs_ends)
		error = ask(o, end, RD_KAFKA_OFFSET_END);
	for (int i = 0; !error && i < saved->cnt; i++) {
		struct partition *p =
			offsets_partition(o, saved->elems[i].topic, saved->elems[i].partition);

		place(o, p, &saved->elems[i], offset_in(first, p), offset_in(end, p));
	}
	if (!error)
		error = offsets_commit(o, clock_now() + REQUEST_TIMEOUT);
	for (int i = 0; error && i < saved->cnt; i++)
		offsets_partition(o, saved->elems[i].topic, saved->elems[i].partition)->placed =
			false;
	rd_kafka_topic_partition_list_destroy(saved);
	rd_kafka_topic_partition_list_destroy(first);
	rd_kafka_topic_partition_list_destroy(end);
	return error;
}
