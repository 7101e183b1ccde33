/* Needs: rdkafka */
#include "net/kafka.h"

#include <stdlib.h>
#include <syslog.h>

#include "base/io.h"
#include "text/properties.h"
#include "text/record.h"

#define PROPERTIES_MAX (4 * MIB)
#define TOPIC_MAX 249

static bool debugging;

enum kafka_format kafka_format(const struct kafka_options *o)
{
	static const char *const names[] = { "headers", "flume", "body", NULL };

	return o->format ? (enum kafka_format)cli_choose("--format", o->format, names)
	                 : KAFKA_HEADERS;
}

static void set_from(rd_kafka_conf_t *conf, const char *name, const char *value, const char *where)
{
	char why[512];
	rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, why, sizeof(why));

	if (result == RD_KAFKA_CONF_OK)
		return;
	if (result != RD_KAFKA_CONF_UNKNOWN)
		die(STATUS_USAGE, "%s: %s", where, why);
	/* What does not look like a name may be a piece of a secret. */
	if (!strchr(name, '.') || name[strspn(name, "abcdefghijklmnopqrstuvwxyz.")])
		name = "of that name";
	die(STATUS_USAGE, "%s: librdkafka has no setting %s; 'kcat -X list' shows them", where,
	    name);
}

void kafka_set(rd_kafka_conf_t *conf, const char *name, const char *value)
{
	set_from(conf, name, value, name);
}

const char *kafka_setting(const rd_kafka_conf_t *conf, const char *name)
{
	static char value[1024];
	size_t size = sizeof(value);

	return rd_kafka_conf_get(conf, name, value, &size) == RD_KAFKA_CONF_OK ? value : "";
}

static void read_file(rd_kafka_conf_t *conf, const char *path)
{
	struct buf text = { 0 };
	struct property p;

	if (io_read_file(path, &text, PROPERTIES_MAX) < 0)
		die(STATUS_NO_INPUT, "cannot read '%s': %m", path);

	struct properties reader = { .rest = buf_span(&text) };

	while (properties_next(&reader, &p)) {
		/* Kafka's Java clients trim values too. */
		while (p.value.len && (unsigned char)p.value.data[p.value.len - 1] <= ' ')
			p.value.len--;

		char *where = xprintf("%s, line %u", path, p.line);
		char *value = span_dup(p.value);

		if (memchr(p.key.data, '\0', p.key.len) || strlen(value) < p.value.len)
			die(STATUS_USAGE, "%s: a NUL byte; save the file as UTF-8", where);
		set_from(conf, p.key.data, value, where);
		free(value);
		free(where);
	}
	if (reader.error)
		die(STATUS_USAGE, "%s, line %u: %s", path, p.line, reader.error);
	properties_free(&reader);
	buf_free(&text);
}

/* Some come to the error callback as well, and a broker that is starting causes others. */
static bool is_noise(const char *facility)
{
	return !strcmp(facility, "FAIL") || !strcmp(facility, "ERROR") ||
	       !strcmp(facility, "GETPID");
}

/* From any thread. */
static void on_log(const rd_kafka_t *client, int level, const char *facility, const char *text)
{
	const char *after_thread = strstr(text, "]: ");

	(void)client;
	if (debugging || diag_verbose || (level <= LOG_WARNING && !is_noise(facility)))
		diag_note("%s", after_thread ? after_thread + 3 : text);
}

rd_kafka_conf_t *kafka_configure(const struct kafka_options *o,
                                 const struct kafka_default *defaults)
{
	rd_kafka_conf_t *conf = rd_kafka_conf_new();

	kafka_set(conf, "client.id", diag_program);
	kafka_set(conf, "socket.keepalive.enable", "true");
	kafka_set(conf, "socket.nagle.disable", "true");
	kafka_set(conf, "reconnect.backoff.max.ms", "2000");
	for (const struct kafka_default *d = defaults; d->name; d++)
		kafka_set(conf, d->name, d->value);
	for (size_t i = 0; i < o->files.count; i++)
		read_file(conf, o->files.items[i]);
	for (size_t i = 0; i < o->settings.count; i++) {
		const char *setting = o->settings.items[i];
		const char *equals = strchr(setting, '=');

		if (!equals)
			die_usage("-X takes KEY=VALUE; a file of settings goes after -F");

		char *name = span_dup(span_between(setting, equals));

		set_from(conf, name, equals + 1, "-X");
		free(name);
	}
	if (o->brokers)
		kafka_set(conf, "bootstrap.servers", o->brokers);
	if (!*kafka_setting(conf, "metadata.broker.list"))
		die_usage("no brokers: give -b, or bootstrap.servers among the settings");
	for (const struct kafka_default *d = defaults; d->name; d++)
		if (d->fixed && strcmp(kafka_setting(conf, d->name), d->value) != 0)
			die_usage("%s cannot be set: receipts depend on it", d->name);
	debugging = *kafka_setting(conf, "debug");
	rd_kafka_conf_set_log_cb(conf, on_log);
	return conf;
}

rd_kafka_t *kafka_open(rd_kafka_type_t type, rd_kafka_conf_t *conf)
{
	char why[512];
	rd_kafka_t *client = rd_kafka_new(type, conf, why, sizeof(why));

	if (!client)
		die(STATUS_USAGE, "cannot use these settings: %s", why);
	return client;
}

void kafka_ring_for(rd_kafka_queue_t *queue, int bell)
{
	const uint64_t ring = 1;

	rd_kafka_queue_io_event_enable(queue, bell, &ring, sizeof(ring));
}

struct span kafka_cause(const char *reason)
{
	const char *timing = strstr(reason, " (after ");

	return timing ? span_between(reason, timing) : span_of(reason);
}

bool kafka_is_topic_name(struct span name)
{
	for (size_t i = 0; i < name.len; i++)
		if (!record_is_name_byte((unsigned char)name.data[i]))
			return false;
	return name.len <= TOPIC_MAX && !span_starts(SPAN(".."), name);
}
