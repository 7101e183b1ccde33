/* kafkaget: read Kafka topics as a member of a consumer group. */
/* Needs: rdkafka */
#include <stdlib.h>

#include "base/retry.h"
#include "flow/rejects.h"
#include "group.h"
#include "slot.h"
#include "text/avro.h"

static const struct kafka_default defaults[] = {
	{ "group.id", "penstock", false },
	{ "auto.offset.reset", "earliest", false },
	{ "session.timeout.ms", "10000", false },
	{ "heartbeat.interval.ms", "500", false },
	{ "max.poll.interval.ms", "60000", false },
	{ "fetch.wait.max.ms", "100", false },
	{ "topic.metadata.refresh.interval.ms", "10000", false },
	/* A message may be as large as a record. */
	{ "receive.message.max.bytes", "200000000", false },
	{ "enable.auto.commit", "false", true },
	{ "enable.auto.offset.store", "false", true },
	{ "enable.partition.eof", "true", true },
	{ NULL, NULL, false },
};

static enum kafka_format format;
static struct record rec;

static void add_absent(bool may_have, struct span name, struct span value)
{
	struct span old;

	if (!may_have || !record_get(&rec, name, &old))
		record_append(&rec, name, value);
}

static void add_number(bool may_have, struct span name, uint64_t number)
{
	char digits[20];
	char *start = digits + sizeof(digits);

	do
		*--start = (char)('0' + number % 10);
	while (number /= 10);
	add_absent(may_have, name, span_between(start, digits + sizeof(digits)));
}

static void add_headers(const rd_kafka_message_t *m, const struct partition *p)
{
	int64_t time = rd_kafka_message_timestamp(m, NULL);
	bool may_have = format == KAFKA_FLUME;
	rd_kafka_headers_t *headers;
	const char *name;
	const void *value;
	size_t len;

	if (!rd_kafka_message_headers(m, &headers)) {
		for (size_t i = 0; !rd_kafka_header_get_all(headers, i, &name, &value, &len); i++)
			record_append(&rec, span_of(name),
			              (struct span){ value ? value : "", len });
		may_have = true;
	}
	if (m->key)
		add_absent(may_have, SPAN(KAFKA_KEY_HEADER), (struct span){ m->key, m->key_len });
	if (time > 0)
		add_number(may_have, SPAN("timestamp"), (uint64_t)time);
	add_absent(may_have, SPAN("topic"), span_of(p->topic));
	add_number(may_have, SPAN("partition"), (uint64_t)m->partition);
	add_number(may_have, SPAN("offset"), (uint64_t)m->offset);
}

static bool write_record(const rd_kafka_message_t *m, const struct partition *p, struct buf *out)
{
	struct span value = { m->payload ? m->payload : "", m->len };
	struct wire event = { .rest = value };
	const char *reason = NULL;
	size_t start = out->len;

	if (format == KAFKA_FLUME && (!avro_get_event(&event, &rec) || event.rest.len))
		reason = "the message is not a Flume event";
	if (format != KAFKA_FLUME || reason)
		record_init(&rec, value);
	if (format != KAFKA_BODY)
		add_headers(m, p);
	if (!reason) {
		record_write(&rec, out);
		if (out->len - start <= RECORD_MAX + 1)
			return true;
		out->len = start;
		reason = "the record is longer than 64 MiB";
	}
	rejects_add(&rec, reason);
	return false;
}

static void add_topic(struct cli_list *topics, struct span name)
{
	if (!span_starts(name, SPAN("^")) && !kafka_is_topic_name(name))
		die_usage("bad topic '%.*s': " KAFKA_TOPIC_RULE ", and a pattern starts with ^",
		          SPAN_ARGS(name));
	topics->items = xrealloc(topics->items, topics->count + 1, sizeof(*topics->items));
	topics->items[topics->count++] = span_dup(name);
}

static struct cli_list split_topics(struct cli_list words)
{
	struct cli_list topics = { 0 };
	struct span name;

	for (size_t i = 0; i < words.count; i++)
		for (struct span rest = span_of(words.items[i]);
		     span_split(&rest, *words.items[i] == '^' ? '\0' : ',', &name);)
			add_topic(&topics, name);
	if (!topics.count)
		die_usage("no topic: give -t");
	return topics;
}

int main(int argc, char **argv)
{
	static const char *const ends[] = { "earliest", "latest", NULL };
	static struct group_options group = { .give_up = GIVE_UP_DEFAULT, .write = write_record };
	static struct kafka_options kafka;
	static struct cli_list topics;
	const char *name = NULL, *from = NULL, *home = NULL;
	const struct cli_option options[] = {
		CLI_LIST('t', "topic", "TOPIC", &topics, "a name, names with commas, or ^REGEX"),
		CLI_TEXT('g', "group", "NAME", &name,
		         "copies in one group share the work (penstock)"),
		KAFKA_OPTIONS(kafka),
		CLI_TEXT(0, "from", "END", &from,
		         "where a new group starts: earliest or latest (earliest)"),
		CLI_FLAG(0, "once", &group.once, "stop at what is the end now"),
		CLI_TEXT(0, "home", "DIR", &home,
		         "where later stages keep their state and rejects"),
		CLI_FLAG(0, "consume", &group.consume, CONSUME_HELP),
		CLI_DURATION(0, "give-up", &group.give_up,
		             "exit 75 after this long without progress (never; 60s with --once)"),
		CLI_END,
	};
	const struct cli cli = {
		.name = "kafkaget",
		.usage = "-b BROKERS -t TOPIC [-g GROUP] [OPTION]...",
		.purpose = "Read Kafka topics in a consumer group, committing offsets on receipts.",
		.example = "kafkaget -b kafka1 -t logs -g hdfs | hdfsput-route "
			   "'webhdfs://nn/logs/%Y%m%d'",
		.options = options,
	};

	cli_no_more(cli_parse(argc, argv, &cli));
	group.topics = split_topics(topics);
	format = kafka_format(&kafka);

	rd_kafka_conf_t *conf = kafka_configure(&kafka, defaults);

	if (name)
		kafka_set(conf, "group.id", name);
	if (!*kafka_setting(conf, "group.id"))
		die_usage("the group's name is empty");
	group.from_latest = from ? cli_choose("--from", from, ends)
	                         : !strcmp(kafka_setting(conf, "auto.offset.reset"), "largest");

	struct source *src = source_open();

	group.home =
		home ? slot_take(home) : slot_choose(kafka_setting(conf, "group.id"), group.topics);
	return group_run(conf, src, &group);
}
