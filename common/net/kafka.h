/* What kafkaput and kafkaget share: librdkafka's settings and messages. Both need rdkafka. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "base/buf.h"
#include "base/cli.h"

#define KAFKA_KEY_HEADER "key"

enum kafka_format {
	KAFKA_HEADERS, /* the value is the body, and headers are Kafka's */
	KAFKA_FLUME,   /* the value is Flume's event */
	KAFKA_BODY,    /* the value is the body, and there are no headers */
};

struct kafka_options {
	const char *brokers, *format;
	struct cli_list files, settings;
};

/* clang-format off */
#define KAFKA_OPTIONS(o) \
	CLI_TEXT('b', "brokers", "LIST", &(o).brokers, "HOST[:PORT], or several with commas"), \
	CLI_TEXT(0, "format", "NAME", &(o).format, "headers, flume or body (headers)"), \
	CLI_LIST('F', "properties", "FILE", &(o).files, "librdkafka settings, secrets included"), \
	CLI_LIST('X', "set", "KEY=VALUE", &(o).settings, "one librdkafka setting")
/* clang-format on */

enum kafka_format kafka_format(const struct kafka_options *o);

struct kafka_default {
	const char *name, *value;
	bool fixed; /* the program's promises rest on it, so any other value is refused */
};

/* The defaults, up to a NULL name; then the files, -X and -b. A bad setting ends the process. */
rd_kafka_conf_t *kafka_configure(const struct kafka_options *o,
                                 const struct kafka_default *defaults);

/* Dies if the name or the value is refused. */
void kafka_set(rd_kafka_conf_t *conf, const char *name, const char *value);

/* A setting's value, or "", lasting until the next call. */
const char *kafka_setting(const rd_kafka_conf_t *conf, const char *name);

/* Takes conf. Dies if the settings do not go together. */
rd_kafka_t *kafka_open(rd_kafka_type_t type, rd_kafka_conf_t *conf);

/* Has the queue ring a bell when something comes. Clear the bell first, then empty the queue. */
void kafka_ring_for(rd_kafka_queue_t *queue, int bell);

/* An error callback's reason, without the timings that would make each repeat look new. */
struct span kafka_cause(const char *reason);

bool kafka_is_topic_name(struct span name);

#define KAFKA_TOPIC_RULE "a topic's name is 1 to 249 letters, digits, '.', '_' and '-'"
