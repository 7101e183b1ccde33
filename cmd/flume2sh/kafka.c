/* Kafka's source, sink and channel, under their present and their old keys. */
#include "agent.h"
#include "java.h"

/* Client settings that librdkafka knows by the same names. */
#define CARRIED                                                                                    \
	"compression.type client.id client.rack security.protocol sasl.mechanism "                 \
	"sasl.kerberos.service.name isolation.level"

/* Those that only tune Java's client, or that would weaken Penstock's promises. */
#define TUNING                                                                                     \
	"acks retries linger.ms batch.size buffer.memory max.* *timeout.ms *interval.ms fetch.* "  \
	"*backoff* *buffer.bytes enable.* metadata.* metric* connections.* auto.commit.* "         \
	"check.crcs partition.assignment.strategy type"

/* Read elsewhere. */
#define TAKEN "group.id auto.offset.reset bootstrap.servers"

static const char *either(struct scope *s, const char *key, const char *old, const char *fallback)
{
	return conf_text(s, key, conf_text(s, old, fallback));
}

static const char *brokers_of(struct scope *s)
{
	const char *brokers = either(s, "kafka.bootstrap.servers", "brokerList", NULL);
	const char *zookeeper = conf_text(s, "zookeeperConnect", NULL);
	struct list guesses = { 0 };

	if (brokers)
		return list_join(list_split(brokers, ", \t"), ",");
	if (options.brokers)
		return options.brokers;
	if (!zookeeper)
		return conf_need(s, "kafka.bootstrap.servers");
	zookeeper = text_of("%.*s", (int)strcspn(zookeeper, "/"), zookeeper);
	LIST_EACH(const char, host, list_split(zookeeper, ", "))
		list_add_new(&guesses, text_of("%.*s:9092", (int)strcspn(host, ":"), host));
	conf_change(s, "zookeeperConnect",
	            "the brokers are assumed to be at %s; if they are not, give --brokers LIST",
	            list_join(guesses, ","));
	return list_join(guesses, ",");
}

/* Secrets stay out of the script and of the command line: they go in a file of the operator's. */
static void client_settings(struct pipeline *p, struct scope *s, const char *prefix)
{
	const char *secured = NULL;

	LIST_EACH(const char, name, conf_under(s, prefix)) {
		const char *key = text_of("%s%s", prefix, name);

		if (text_among(name, CARRIED)) {
			const char *value = conf_text(s, key, NULL);

			pipe_option(p, "-X", value ? text_of("%s=%s", name, value) : NULL);
			if (value && text_starts(value, "SASL"))
				secured = key;
		} else if (text_among(name, "ssl.* sasl.*")) {
			secured = key;
		} else if (text_among(name, "*.class *.classes *serializer")) {
			if (!text_starts(conf_text(s, key, ""),
			                 "org.apache.kafka.common.serialization."))
				conf_error(s, key, "librdkafka cannot load a Java class for %s",
				           name);
		} else if (!text_among(name, TUNING " " TAKEN)) {
			conf_change(s, key, "%s is left out; if librdkafka has it, add it with -X",
			            name);
		}
	}
	conf_ignore(s, text_of("%s*", prefix));
	if (!secured)
		return;
	pipe_text(p, "-F %s", shell_state(s->name, ".properties"));
	conf_change(s, secured, "write the login and TLS settings to %s, as kafkaput(1) shows",
	            shell_state(s->name, ".properties"));
}

static void start_producer(struct pipeline *p, struct scope *s, const char *topic, bool as_flume)
{
	const char *header = conf_header(s, "partitionIdHeader", NULL);
	long long partition = conf_number(s, "defaultPartitionId", -1);

	pipe_stage(p, "kafkaput");
	pipe_option(p, "-b", brokers_of(s));
	pipe_option(p, "-t", topic);
	pipe_option(p, "--format", as_flume ? "flume" : "body");
	if (header)
		pipe_option(p, "--partition",
		            text_of("%%{%s%s}", header,
		                    partition < 0 ? "" : text_of(":-%lld", partition)));
	else if (partition >= 0)
		pipe_text(p, "--partition %lld", partition);
	client_settings(p, s, "kafka.producer.");
}

static void start_consumer(struct pipeline *p, struct scope *s, const char *topics,
                           const char *format, const char *from)
{
	const char *key = "kafka.consumer.auto.offset.reset";

	from = conf_text(s, key, from);
	if (!text_among(from, "earliest latest"))
		conf_error(s, key, "kafkaget starts from earliest or latest, not '%s'", from);
	pipe_stage(p, "kafkaget");
	pipe_option(p, "-b", brokers_of(s));
	pipe_option(p, "-t", topics);
	pipe_option(p, "-g", either(s, "kafka.consumer.group.id", "groupId", "flume"));
	pipe_option(p, "--format", format);
	pipe_option(p, "--from", from);
	pipe_text(p, "--home %s", shell_state(s->name, text_of(".%s", s->kind)));
	client_settings(p, s, "kafka.consumer.");
}

void kafka_source(struct part *source, struct scope *s)
{
	struct pipeline *p = &source->pipeline;
	const char *regex = conf_text(s, "kafka.topics.regex", NULL);
	const char *topics = either(s, "kafka.topics", "topic", NULL);
	const char *header = conf_header(s, "topicHeader", "topic");
	bool as_flume = conf_flag(s, "useFlumeEventFormat", false);
	bool names_topic = conf_flag(s, "setTopicHeader", true);

	if (regex)
		topics = text_of("^(%s)$", java_regex(s, "kafka.topics.regex", regex, NULL));
	else
		topics = topics ? list_join(list_split(topics, ", \t"), ",")
		                : conf_need(s, "kafka.topics");
	start_consumer(p, s, topics, as_flume ? "flume" : NULL, "latest");
	source->headers =
		(struct headers){ list_split("key timestamp partition offset", " "), as_flume };
	if (names_topic)
		headers_add(&source->headers, header);
	if (names_topic && text_is(header, "topic"))
		return;
	if (names_topic)
		pipe_stage(p, text_of("rxhdr -H topic -n %s '.+'", shell_quote(header)));
	pipe_stage(p, "sethdr --remove topic");
}

static bool is_fed_by_kafka(const struct channel *channel)
{
	LIST_EACH(const struct part, source, channel->sources)
		if (type_is(conf_text(source->scope, "type", ""), NULL, "KafkaSource") &&
		    !source->headers.any)
			return true;
	return false;
}

void kafka_sink(struct part *sink, struct scope *s)
{
	const char *topic = either(s, "kafka.topic", "topic", "default-flume-topic");
	const char *header = conf_header(s, "topicHeader", "topic");
	bool overridden = conf_flag(s, "allowTopicOverride", true);

	if (overridden)
		topic = template_of(sink, "kafka.topic", topic, true);
	if (overridden && headers_may_have(&sink->headers, header) &&
	    !text_is(topic, text_of("%%{%s:-}", header))) {
		if (strpbrk(topic, "%}"))
			conf_change(s, "kafka.topic", "a header '%s' does not override this topic",
			            header);
		else
			topic = text_of("%%{%s:-%s}", header, topic);
		if (text_is(header, "topic") && is_fed_by_kafka(sink->channel))
			conf_mistake(
				s, NULL,
				"the Kafka source's header 'topic' sends events back to where they "
				"came from; set allowTopicOverride = false");
	}
	start_producer(&sink->pipeline, s, topic, conf_flag(s, "useFlumeEventFormat", false));

	const char *stamp = conf_text(s, "timestampHeader", NULL);

	if (text_is(stamp, "timestamp"))
		pipe_piece(&sink->pipeline, "--event-time");
	else if (stamp)
		conf_error(s, "timestampHeader", "kafkaput takes the time only from 'timestamp'");
	LIST_EACH(const char, name, conf_under(s, "header."))
		conf_error(s, text_of("header.%s", name),
		           "kafkaput sends all headers under their own names, or none; see its "
		           "--format");
	conf_ignore(s, "header.*");
}

void kafka_channel(struct channel *channel)
{
	struct scope *s = channel->scope;
	const char *topic = either(s, "kafka.topic", "topic", "flume-channel");
	bool as_flume = conf_flag(s, "parseAsFlumeEvent", true);

	start_producer(&channel->put, s, topic, as_flume);
	start_consumer(&channel->get, s, topic, as_flume ? "flume" : "body",
	               conf_flag(s, "readSmallestOffset", true) ? "earliest" : "latest");
	channel->headers.any = as_flume;
	channel->strips_headers = !as_flume;
}
