/* kafkaput: send records to Kafka. */
/* Needs: rdkafka */
#include <stdio.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/map.h"
#include "base/units.h"
#include "base/wire.h"
#include "flow/mark.h"
#include "flow/sender.h"
#include "net/kafka.h"
#include "text/avro.h"
#include "text/template.h"

static const struct kafka_default defaults[] = {
	{ "enable.idempotence", "true", false },
	{ "acks", "all", false },
	{ "partitioner", "murmur2_random", false }, /* so a key goes where Java's clients put it */
	{ "message.timeout.ms", "0", false },
	{ "topic.metadata.propagation.max.ms", "10000", false },
	/* The broker is the judge of size, and the window bounds the queue. */
	{ "message.max.bytes", "100000000", false },
	{ "queue.buffering.max.messages", "10000000", false },
	{ "delivery.report.only.error", "false", true },
	{ "transactional.id", "", true },
	{ NULL, NULL, false },
};

/* A packed record is this, its key, its value, and then each header's name and value as spans. */
struct envelope {
	struct map_entry *topic;
	int64_t time; /* or 0 for the clock */
	int32_t partition;
	uint32_t key_len, value_len;
	bool has_key;
	bool chose_topic, chose_partition; /* by its headers, so a bad one is this record's fault */
};

/* A template, and whether headers have a say in it. */
struct choice {
	struct template *template;
	bool by_header;
	struct buf text;
};

static struct {
	struct sender sender;
	enum kafka_format format;
	struct choice topic, partition;
	struct span key;
	bool event_time;

	rd_kafka_conf_t *conf;
	rd_kafka_t *client;
	uint64_t batch_size;
	struct map topics; /* to handles, which are made on first use */
	struct map_entry *only_topic;
	size_t unreported;
	int bell;
} put;

static struct choice choice_of(const char *text, const char *what)
{
	return (struct choice){ .template = template_compile(text, what, NULL, 0),
		                .by_header = strstr(text, "%{") };
}

/* Leaves the text in c, and returns whether the record's headers chose it. */
static bool choose(struct choice *c, struct record *rec, int64_t wall)
{
	c->text.len = 0;
	return template_expand(c->template, rec, wall, &c->text) && c->by_header;
}

static bool parse_partition(struct span text, int32_t *partition)
{
	uint64_t number;

	if (!units_parse_number(text, &number) || number > INT32_MAX)
		return false;
	*partition = (int32_t)number;
	return true;
}

static const char *address(struct record *rec, int64_t wall, struct envelope *e)
{
	if (!e->topic) {
		e->chose_topic = choose(&put.topic, rec, wall);
		if (!kafka_is_topic_name(buf_span(&put.topic.text)))
			return KAFKA_TOPIC_RULE;
		e->topic = map_put(&put.topics, buf_span(&put.topic.text));
	}
	if (put.partition.template) {
		e->chose_partition = choose(&put.partition, rec, wall);

		struct span text = buf_span(&put.partition.text);

		if (!parse_partition(text, &e->partition) && text.len &&
		    !span_equal(text, SPAN(TEMPLATE_UNKNOWN)))
			return "its partition is not a number";
	}
	return NULL;
}

static const char *pack(struct record *rec, const struct place *place, struct buf *out, void *arg)
{
	struct envelope e = { .topic = put.only_topic, .partition = RD_KAFKA_PARTITION_UA };
	int64_t wall = place->arrival;
	struct span name, value;

	(void)arg;
	if (rec->has_field && (put.event_time || !put.only_topic) && !record_timestamp(rec, &wall))
		wall = place->arrival;

	const char *reason = address(rec, wall, &e);

	if (reason)
		return reason;
	e.time = put.event_time ? wall : 0;
	buf_room(out, sizeof(e));
	out->len += sizeof(e);
	e.has_key = rec->has_field && put.key.len && record_get(rec, put.key, &value);
	if (e.has_key) {
		e.key_len = (uint32_t)value.len;
		buf_add_span(out, value);
	}
	if (put.format == KAFKA_FLUME)
		avro_add_event(out, rec);
	else
		buf_add_span(out, rec->body);
	e.value_len = (uint32_t)(out->len - sizeof(e) - e.key_len);
	memcpy(out->data, &e, sizeof(e));
	for (size_t at = 0; put.format == KAFKA_HEADERS && rec->has_field &&
	                    record_next_header(rec, &at, &name, &value);) {
		/* kafkaget makes this one again from the key. */
		if (span_equal(name, put.key) && span_equal(name, SPAN(KAFKA_KEY_HEADER)))
			continue;
		wire_add_span(out, name);
		wire_add_span(out, value);
	}
	return NULL;
}

static struct envelope envelope_of(const struct parcel_item *item)
{
	struct envelope e;

	memcpy(&e, item->data.data, sizeof(e));
	return e;
}

/* Errors that a broker gives to a whole batch for the fault of one record, or for its size. */
static bool refuses_batch(rd_kafka_resp_err_t error)
{
	return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
	       error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
	       error == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
	       error == RD_KAFKA_RESP_ERR_INVALID_TIMESTAMP;
}

static bool is_own_fault(const struct parcel_item *item, rd_kafka_resp_err_t error)
{
	struct envelope e = envelope_of(item);

	switch (error) {
	case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
	case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
	case RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION:
	case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
		return e.chose_topic;
	case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
		return e.chose_partition;
	default:
		/* One this large had a batch to itself. */
		return refuses_batch(error) && e.value_len >= put.batch_size;
	}
}

static void hand_back(struct parcel *p, const char *topic)
{
	rd_kafka_resp_err_t error = p->user_error;

	if (!error) {
		sender_done(p);
	} else if (!refuses_batch(error)) {
		sender_failed(p, "cannot send to topic '%s': %s", topic, rd_kafka_err2str(error));
	} else {
		/* The topic takes less than librdkafka puts in a batch: give it no more at a time.
		 */
		if (error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE && p->alone && p->count > 1 &&
		    p->data.len / 2 < put.sender.max_bytes) {
			put.sender.max_bytes = p->data.len / 2;
			put.sender.window = 1;
		}
		sender_refused(p, rd_kafka_err2str(error));
	}
}

/* parcel->user counts the reports to come, and user_error holds a failure among the others. */
static void report(struct parcel_item *item, rd_kafka_resp_err_t error)
{
	static const char *failed_topic;
	struct parcel *p = item->parcel;

	if (!error) {
		sender_delivered(item);
	} else if (is_own_fault(item, error)) {
		sender_reject(item, "%s", rd_kafka_err2str(error));
	} else if (!p->user_error || refuses_batch(p->user_error)) {
		p->user_error = error;
		failed_topic = envelope_of(item).topic->key.data;
	}
	put.unreported--;
	if (!--p->user)
		hand_back(p, failed_topic);
}

static void on_report(rd_kafka_t *client, const rd_kafka_message_t *message, void *arg)
{
	(void)client;
	(void)arg;
	report(message->_private, message->err);
}

static void on_error(rd_kafka_t *client, int error, const char *reason, void *arg)
{
	(void)client;
	(void)arg;
	if (error != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
		sender_trouble("%.*s", SPAN_ARGS(kafka_cause(reason)));
}

/* librdkafka borrows the value until it reports. */
static rd_kafka_resp_err_t produce(struct parcel_item *item)
{
	struct envelope e = envelope_of(item);
	struct wire w = { .rest = span_skip(item->data, sizeof(e)) };
	struct span key = wire_bytes(&w, e.key_len);
	struct span value = wire_bytes(&w, e.value_len);
	rd_kafka_headers_t *headers = w.rest.len ? rd_kafka_headers_new(4) : NULL;

	while (w.rest.len) {
		struct span name = wire_span(&w);
		struct span text = wire_span(&w);

		rd_kafka_header_add(headers, name.data, (ssize_t)name.len, text.data,
		                    (ssize_t)text.len);
	}
	if (!e.topic->value)
		e.topic->value = rd_kafka_topic_new(put.client, e.topic->key.data, NULL);
	if (!e.topic->value)
		die(STATUS_USAGE, "cannot use the settings for topic '%s'", e.topic->key.data);

	rd_kafka_resp_err_t error = rd_kafka_producev(
		put.client, RD_KAFKA_V_RKT(e.topic->value), RD_KAFKA_V_PARTITION(e.partition),
		RD_KAFKA_V_VALUE((void *)value.data, value.len),
		RD_KAFKA_V_KEY(e.has_key ? key.data : NULL, key.len), RD_KAFKA_V_HEADERS(headers),
		RD_KAFKA_V_TIMESTAMP(e.time), RD_KAFKA_V_OPAQUE(item), RD_KAFKA_V_END);

	if (error && headers)
		rd_kafka_headers_destroy(headers);
	return error;
}

static void send_parcel(struct parcel *p, void *arg)
{
	(void)arg;
	p->user = p->count;
	p->user_error = 0;
	put.unreported += p->count;
	for (size_t i = 0, count = p->count; i < count; i++) {
		/* Once the queue is full the rest must wait too, or they would overtake. */
		rd_kafka_resp_err_t error = p->user_error == RD_KAFKA_RESP_ERR__QUEUE_FULL
		                                    ? RD_KAFKA_RESP_ERR__QUEUE_FULL
		                                    : produce(&p->items[i]);

		if (error)
			report(&p->items[i], error);
	}
}

static void open_client(void)
{
	put.client = kafka_open(RD_KAFKA_PRODUCER, rd_kafka_conf_dup(put.conf));

	rd_kafka_queue_t *reports = rd_kafka_queue_get_main(put.client);

	kafka_ring_for(reports, put.bell);
	rd_kafka_queue_destroy(reports);
}

static void close_client(void *arg)
{
	(void)arg;
	MAP_EACH(topic, &put.topics) {
		if (topic->value)
			rd_kafka_topic_destroy(topic->value);
		topic->value = NULL;
	}
	/* After giving up, that there are records left is no news. */
	rd_kafka_set_log_level(put.client, 0);
	rd_kafka_destroy(put.client);
}

/* A producer that has lost track of its sequence numbers fails all it holds, and is replaced. */
static bool ready(void *arg)
{
	char why[256];

	if (!rd_kafka_fatal_error(put.client, why, sizeof(why)))
		return true;
	if (put.unreported)
		return false;
	close_client(arg);
	open_client();
	return true;
}

static void pump(void *arg)
{
	(void)arg;
	bell_clear(put.bell);
	while (rd_kafka_poll(put.client, 0) > 0)
		continue;
}

static void watch(struct waiter *w, void *arg)
{
	(void)arg;
	waiter_add(w, put.bell, POLLIN);
}

static void set_destination(const char *topic, const char *partition)
{
	struct record none = { 0 };
	int32_t number;

	if (!topic)
		die_usage("no topic: give -t");
	put.topic = choice_of(topic, "the topic");
	record_init(&none, SPAN(""));
	choose(&put.topic, &none, clock_wall());
	record_free(&none);
	if (!kafka_is_topic_name(buf_span(&put.topic.text)) &&
	    (put.topic.text.len || !put.topic.by_header))
		die_usage("bad topic '%s': " KAFKA_TOPIC_RULE, topic);
	if (!put.topic.by_header && !template_uses_time(put.topic.template))
		put.only_topic = map_put(&put.topics, buf_span(&put.topic.text));
	if (!partition)
		return;
	put.partition = choice_of(partition, "the partition");
	if (!put.partition.by_header && !parse_partition(span_of(partition), &number))
		die_usage("--partition takes a number or %%{header}, not '%s'", partition);
}

int main(int argc, char **argv)
{
	struct kafka_options kafka = { 0 };
	const char *topic = NULL, *partition = NULL, *key = KAFKA_KEY_HEADER, *zone = NULL;

	put.sender = (struct sender){ .pack = pack,
		                      .ready = ready,
		                      .send = send_parcel,
		                      .pump = pump,
		                      .watch = watch,
		                      .close = close_client,
		                      .give_up = GIVE_UP_DEFAULT,
		                      .max_records = 4096,
		                      .max_bytes = BATCH_SIZE,
		                      .window = 64 };

	const struct cli_option options[] = {
		CLI_TEXT('t', "topic", "TOPIC", &topic, "may hold %{header} and time escapes"),
		KAFKA_OPTIONS(kafka),
		CLI_TEXT('k', "key", "HEADER", &key, "the header that holds the key, or '' (key)"),
		CLI_TEXT('p', "partition", "N", &partition, "a number or %{header} (by the key)"),
		CLI_FLAG(0, "event-time", &put.event_time, "stamp messages with the record's time"),
		CLI_TEXT(0, "tz", "ZONE", &zone, "for time escapes (the local one)"),
		SENDER_OPTIONS(put.sender),
		CLI_END,
	};
	const struct cli cli = {
		.name = "kafkaput",
		.usage = "-b BROKERS -t TOPIC [OPTION]... [FILE]...",
		.purpose =
			"Send records to Kafka, and acknowledge them once the brokers have them.",
		.example =
			"spool get /var/spool/app | kafkaput -b kafka1,kafka2 -t 'logs.%{logType}'",
		.options = options,
	};
	struct cli_list files = cli_parse(argc, argv, &cli);

	if (zone)
		clock_set_zone(zone);
	set_destination(topic, partition);
	put.key = *key ? record_header_name(key) : SPAN("");
	put.format = kafka_format(&kafka);
	put.conf = kafka_configure(&kafka, defaults);
	units_parse_number(span_of(kafka_setting(put.conf, "batch.size")), &put.batch_size);
	rd_kafka_conf_set_dr_msg_cb(put.conf, on_report);
	rd_kafka_conf_set_error_cb(put.conf, on_error);
	sender_open(files);
	put.bell = bell_open();
	open_client();
	return sender_run(&put.sender);
}
