#include "group.h"

#include "base/io.h"
#include "base/retry.h"
#include "base/stats.h"
#include "base/stop.h"
#include "base/wire.h"
#include "offsets.h"

/* How long a rebalance waits for receipts. What has none by then, the next owner sends again. */
#define HANDOVER_LIMIT (10 * SECOND)

/* A part of what librdkafka's queue holds, which is 100,000 messages or 64 MiB. */
#define REFILL_MESSAGES 16384
#define REFILL_BYTES (8 * MIB)

static struct {
	const struct group_options *options;
	struct source *src;
	rd_kafka_t *client;
	struct offsets offsets;
	int bell;

	bool assigned; /* no rebalance is under way */
	bool unplaced; /* the position of some partition could not be learned */
	bool leaving, peeking;
	int status;
	struct retry trouble;
	int64_t progress_at;
	bool must_wake;
	uint64_t woke_at_message, woke_at_byte;

	/* The batch being filled. */
	struct partition *current;
	const rd_kafka_topic_t *current_topic;
	struct buf lines;
	uint32_t records;
	uint64_t seq;
} g;

static struct token token_at(int64_t offset)
{
	uint64_t little = htole64((uint64_t)offset);

	return token_of(MAP_KEY(little));
}

static int64_t offset_of(const struct token *token)
{
	struct wire w = { .rest = token_span(token) };

	return (int64_t)wire_get(&w, 8);
}

static void send_batch(uint64_t stream, int64_t from, int64_t to, uint32_t flags)
{
	struct mark mark = { .stream = stream,
		             .from = token_at(from),
		             .to = token_at(to),
		             .records = g.records,
		             .flags = flags };

	g.seq = source_send(g.src, &g.lines, &mark);
	g.records = 0;
}

static void flush(void)
{
	struct partition *p = g.current;

	g.current = NULL;
	if (!p || (p->next == p->sent && !g.records))
		return;
	send_batch(p->stream, p->sent, p->next, 0);
	p->sent = p->next;
	g.progress_at = clock_now();
	retry_succeeded(&g.trouble);
}

static void on_acked(void *arg, const struct mark *mark, bool by_receipt)
{
	struct partition *p = map_get(&g.offsets.streams, MAP_KEY(mark->stream));
	int64_t offset = offset_of(&mark->to);

	(void)arg;
	/* While the partition was away, its owner may have got further. */
	if (!p || (mark->seq <= p->assigned_seq && offset <= p->acked))
		return;
	if (!by_receipt && p->receipted && !g.options->consume) {
		if (!g.peeking)
			diag_note("the reader gives no receipts, so the group's offsets stay where "
			          "they "
			          "are; --consume would move them");
		g.peeking = true;
		return;
	}
	p->acked = offset;
	p->receipted |= by_receipt;
}

/* It fails until librdkafka is fetching the partition, so each stray message tries again. */
static void try_seek(struct partition *p)
{
	rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(1);

	rd_kafka_topic_partition_list_add(list, p->topic, p->number)->offset = p->next;

	rd_kafka_error_t *error = rd_kafka_seek_partitions(g.client, list, REQUEST_TIMEOUT);

	p->must_seek = error || list->elems->err;
	rd_kafka_error_destroy(error);
	rd_kafka_topic_partition_list_destroy(list);
}

static bool is_past_end(const struct partition *p, int64_t offset)
{
	int64_t first, end;

	return !rd_kafka_query_watermark_offsets(g.client, p->topic, p->number, &first, &end,
	                                         REQUEST_TIMEOUT) &&
	       offset > end;
}

static void on_seek(void *arg, uint64_t stream, const struct token *token)
{
	struct partition *p = map_get(&g.offsets.streams, MAP_KEY(stream));
	int64_t offset = offset_of(token);

	(void)arg;
	if (p) {
		if (offset <= p->acked || is_past_end(p, offset))
			offset = p->acked;
		p->next = p->sent = offset;
		if (p->owned && p->placed)
			try_seek(p);
	}
	send_batch(stream, offset, offset, MARK_RESTART);
}

static void trouble(const char *what, struct span cause)
{
	retry_failed(&g.trouble, "%s%.*s", what, SPAN_ARGS(cause));
}

static void on_error(rd_kafka_t *client, int error, const char *reason, void *arg)
{
	(void)client;
	(void)arg;
	if (error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
		trouble("", kafka_cause(reason));
}

static void place_partitions(void)
{
	rd_kafka_resp_err_t error = offsets_place(&g.offsets);

	g.unplaced = error;
	if (!error) {
		g.progress_at = clock_now();
		retry_succeeded(&g.trouble);
	} else if (offsets_outdated(error)) {
		g.trouble.due = clock_now() + SECOND;
	} else {
		trouble("cannot get the group's offsets: ", span_of(rd_kafka_err2str(error)));
	}
}

static void hand_over(void)
{
	int64_t deadline = clock_now() + HANDOVER_LIMIT;
	struct waiter w = { 0 };

	for (;;) {
		source_hurry(g.src);
		source_pump(g.src);
		if (source_idle(g.src) || source_gone(g.src) || clock_now() >= deadline)
			break;
		source_hurry(g.src);
		source_watch(g.src, &w);
		waiter_until(&w, deadline);
		waiter_wait(&w);
	}
	waiter_free(&w);
	offsets_commit(&g.offsets, clock_now() + REQUEST_TIMEOUT);
}

static void on_rebalance(rd_kafka_t *client, rd_kafka_resp_err_t event,
                         rd_kafka_topic_partition_list_t *list, void *arg)
{
	bool gained = event == RD_KAFKA_RESP_ERR__ASSIGN_PARTITIONS;

	(void)arg;
	flush();
	if (!gained && !g.leaving && !rd_kafka_assignment_lost(client))
		hand_over();
	for (int i = 0; i < list->cnt; i++) {
		struct partition *p = offsets_partition(&g.offsets, list->elems[i].topic,
		                                        list->elems[i].partition);

		p->owned = gained;
		p->placed = false;
		p->assigned_seq = g.seq;
	}
	if (gained && !g.leaving)
		place_partitions();
	for (int i = 0; gained && i < list->cnt; i++) {
		struct partition *p = offsets_partition(&g.offsets, list->elems[i].topic,
		                                        list->elems[i].partition);

		/* From the end, next to nothing is fetched while the position is unknown. */
		list->elems[i].offset = p->placed ? p->next : RD_KAFKA_OFFSET_END;
		p->must_seek = !p->placed;
	}
	if (strcmp(rd_kafka_rebalance_protocol(client), "COOPERATIVE") != 0)
		rd_kafka_assign(client, gained ? list : NULL);
	else if (gained)
		rd_kafka_error_destroy(rd_kafka_incremental_assign(client, list));
	else
		rd_kafka_error_destroy(rd_kafka_incremental_unassign(client, list));
	g.assigned = gained;
	if (diag_verbose)
		diag_note("%s %d partitions", gained ? "took" : "gave up", list->cnt);
}

static void place_late(void)
{
	place_partitions();
	MAP_EACH(entry, &g.offsets.partitions) {
		struct partition *p = entry->value;

		if (p->owned && p->placed && p->must_seek)
			try_seek(p);
	}
}

static void take_error(const rd_kafka_message_t *m)
{
	char why[512];

	if (rd_kafka_fatal_error(g.client, why, sizeof(why))) {
		diag_warn("%s", why);
		g.status = STATUS_AGAIN;
	} else if (g.options->once && m->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
		diag_warn("%s", rd_kafka_message_errstr(m));
		g.status = STATUS_NO_INPUT;
	} else {
		trouble("", kafka_cause(rd_kafka_message_errstr(m)));
	}
}

static void take(const rd_kafka_message_t *m)
{
	if (m->err && m->err != RD_KAFKA_RESP_ERR__PARTITION_EOF) {
		take_error(m);
		return;
	}
	if (!g.current || m->rkt != g.current_topic || m->partition != g.current->number) {
		flush();
		g.current =
			offsets_partition(&g.offsets, rd_kafka_topic_name(m->rkt), m->partition);
		g.current_topic = m->rkt;
	}

	struct partition *p = g.current;

	if (!p->owned || !p->placed)
		return;
	if (p->must_seek) {
		try_seek(p);
	} else if (m->err) {
		/* Transactions and compaction leave offsets that no message has. */
		p->next = m->offset > p->next ? m->offset : p->next;
		p->end = p->next;
	} else {
		stats->in++;
		stats->bytes_in += m->len;
		g.records += g.options->write(m, p, &g.lines);
		p->next = m->offset + 1;
	}
}

/*
 * A fetcher that finds the queue full sleeps for a second, in which it could have been emptied many
 * times. Before librdkafka 2.2 no setting shortens that.
 */
static void keep_fetching(void)
{
	if (!g.must_wake || (stats->in - g.woke_at_message < REFILL_MESSAGES &&
	                     stats->bytes_in - g.woke_at_byte < REFILL_BYTES))
		return;
	g.woke_at_message = stats->in;
	g.woke_at_byte = stats->bytes_in;
	offsets_wake_fetchers(&g.offsets);
}

/* False if librdkafka has nothing more for now. */
static bool read_batch(void)
{
	rd_kafka_message_t *m;
	uint64_t seq = g.seq;

	bell_clear(g.bell);
	while ((m = rd_kafka_consumer_poll(g.client, 0))) {
		take(m);
		rd_kafka_message_destroy(m);
		if (g.lines.len >= BATCH_SIZE || g.seq != seq)
			break;
	}
	flush();
	keep_fetching();
	return m != NULL;
}

static bool at_end(void)
{
	if (!g.options->once || !g.assigned)
		return false;
	MAP_EACH(entry, &g.offsets.partitions) {
		const struct partition *p = entry->value;

		if (p->owned && (!p->placed || p->sent < p->end))
			return false;
	}
	return true;
}

static void report_commits(void)
{
	rd_kafka_resp_err_t error = g.offsets.commit_error;

	g.offsets.commit_error = RD_KAFKA_RESP_ERR_NO_ERROR;
	if (error && !offsets_outdated(error))
		trouble("cannot commit offsets: ", span_of(rd_kafka_err2str(error)));
}

static int64_t give_up_at(void)
{
	/* A topic that is followed may be silent for any time. */
	return g.options->once || g.trouble.failures
	               ? retry_give_up_at(g.options->give_up, g.progress_at, g.options->once)
	               : NEVER;
}

static void consume(void)
{
	struct waiter w = { 0 };

	while (!g.status && !source_stopped(g.src)) {
		source_pump(g.src);
		offsets_pump(&g.offsets);
		report_commits();
		if (g.unplaced && clock_now() >= g.trouble.due)
			place_late();

		bool done = at_end();
		bool reading = !done && source_has_room(g.src);

		if (done && source_idle(g.src))
			break;
		if (done)
			source_hurry(g.src);
		if (!reading || (!g.options->once && !g.trouble.failures))
			g.progress_at = clock_now();
		if (reading && (read_batch() || at_end()))
			continue;
		if (reading && clock_now() >= give_up_at()) {
			diag_warn("giving up: nothing comes from the brokers");
			g.status = STATUS_AGAIN;
		}
		if (g.status || source_stopped(g.src))
			break;
		source_watch(g.src, &w);
		offsets_watch(&g.offsets, &w);
		waiter_until(&w, g.unplaced ? g.trouble.due : NEVER);
		if (reading) {
			waiter_add(&w, g.bell, POLLIN);
			/* The group drops a member that does not poll, even an idle one. */
			waiter_until(&w, clock_now() + SECOND / 2);
		}
		waiter_wait(&w);
		if (!reading)
			g.progress_at = clock_now();
	}
	waiter_free(&w);
}

static void commit_last(void)
{
	int64_t deadline = clock_now() + 2 * REQUEST_TIMEOUT;
	rd_kafka_resp_err_t error;

	while ((error = offsets_commit(&g.offsets, deadline)) && clock_now() < deadline &&
	       error != RD_KAFKA_RESP_ERR__ASSIGNMENT_LOST)
		clock_sleep(SECOND / 4);
	if (!error)
		return;
	diag_warn("cannot commit the last offsets: %s; the group will get those messages again",
	          rd_kafka_err2str(error));
	g.status = STATUS_AGAIN;
}

static void subscribe(struct cli_list topics)
{
	rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(0);

	for (size_t i = 0; i < topics.count; i++)
		rd_kafka_topic_partition_list_add(list, topics.items[i], RD_KAFKA_PARTITION_UA);

	rd_kafka_resp_err_t error = rd_kafka_subscribe(g.client, list);

	if (error)
		die_usage("cannot subscribe: a topic is given twice, or a pattern is malformed");
	rd_kafka_topic_partition_list_destroy(list);
}

/* Leaving lets the others take over at once. With no broker to tell, it is not worth a wait. */
static void leave(rd_kafka_queue_t *messages)
{
	int64_t deadline = clock_now() + (g.status == STATUS_AGAIN ? SECOND : REQUEST_TIMEOUT);

	g.leaving = true;
	rd_kafka_error_destroy(rd_kafka_consumer_close_queue(g.client, messages));
	while (!rd_kafka_consumer_closed(g.client) && clock_now() < deadline) {
		rd_kafka_message_t *m = rd_kafka_consumer_poll(g.client, 1);

		if (m)
			rd_kafka_message_destroy(m);
	}
	if (!rd_kafka_consumer_closed(g.client))
		return;
	offsets_close(&g.offsets);
	rd_kafka_queue_destroy(messages);
	rd_kafka_destroy(g.client);
}

int group_run(rd_kafka_conf_t *conf, struct source *src, const struct group_options *options)
{
	g.options = options;
	g.src = src;
	g.bell = bell_open();
	g.progress_at = clock_now();
	g.must_wake = !*kafka_setting(conf, "fetch.queue.backoff.ms");
	if (!strcmp(kafka_setting(conf, "fetch.queue.backoff.ms"), "1000"))
		kafka_set(conf, "fetch.queue.backoff.ms", "10");
	rd_kafka_conf_set_rebalance_cb(conf, on_rebalance);
	rd_kafka_conf_set_error_cb(conf, on_error);
	g.client = kafka_open(RD_KAFKA_CONSUMER, conf);
	rd_kafka_poll_set_consumer(g.client);
	offsets_open(&g.offsets, g.client, options);

	rd_kafka_queue_t *messages = rd_kafka_queue_get_consumer(g.client);

	kafka_ring_for(messages, g.bell);
	subscribe(options->topics);
	/* Whether a foreign reader may move an offset is known by partition, so on_acked decides.
	 */
	source_begin(src, &(struct source_options){ .home = options->home,
	                                            .consume = true,
	                                            .acked = on_acked,
	                                            .seek = on_seek });
	if (options->once)
		source_ending(src);
	consume();
	source_drain(src);
	commit_last();
	leave(messages);
	buf_free(&g.lines);
	if (!g.status)
		return source_close(src);
	source_abort(src);
	stats_summary();
	return g.status;
}
