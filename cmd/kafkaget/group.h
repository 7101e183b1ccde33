/*
 * Membership of the consumer group, and each partition's position.
 *
 * A partition is one stream, and a token is the offset of the next message. The stream's id is
 * committed with the offset, as its metadata. Whatever else writes the offset (a reset, a deleted
 * topic, another kind of consumer) drops that id, so a token from before can never skip messages.
 */
#pragma once

#include "base/waiter.h"
#include "flow/source.h"
#include "net/kafka.h"

struct partition {
	char *topic;
	int32_t number;
	uint64_t stream;
	int64_t next; /* the offset after those taken */
	int64_t sent; /* after those sent */

	/* The rest is private. */
	int64_t acked, committed;
	int64_t end;           /* for --once */
	uint64_t assigned_seq; /* the last batch sent before the latest assignment */
	bool owned;
	bool placed;    /* its position is known */
	bool must_seek; /* librdkafka is fetching from somewhere else */
	bool receipted; /* a receipt has moved the group's offset at some time */
};

struct group_options {
	struct cli_list topics;
	const char *home;
	bool once, from_latest, consume;
	int64_t give_up;

	/* Appends a message's record, and returns whether there was one. */
	bool (*write)(const rd_kafka_message_t *message, const struct partition *p,
	              struct buf *out);
};

/* Takes conf and src. Passes messages on until the run ends, and returns the exit status. */
int group_run(rd_kafka_conf_t *conf, struct source *src, const struct group_options *options);
