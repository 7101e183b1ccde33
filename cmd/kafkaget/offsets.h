/* The partitions that this run has met, and their offsets on the brokers. */
#pragma once

#include "base/map.h"
#include "group.h"

struct offsets {
	rd_kafka_t *client;
	const struct group_options *options;
	struct map partitions; /* by topic and number */
	struct map streams;    /* the same, by stream id */

	rd_kafka_queue_t *answers; /* to commits */
	int bell;
	bool committing;
	int64_t commit_due;
	rd_kafka_resp_err_t commit_error;
};

void offsets_open(struct offsets *o, rd_kafka_t *client, const struct group_options *options);
void offsets_close(struct offsets *o);

/* Finds a partition, or adds it. It lasts until offsets_close. */
struct partition *offsets_partition(struct offsets *o, const char *topic, int32_t number);

/* Learns where the owned partitions start and end, and commits any new stream ids. It blocks. */
rd_kafka_resp_err_t offsets_place(struct offsets *o);

/* Asks each leader a question, and does not wait for the answer: that wakes its thread. */
void offsets_wake_fetchers(struct offsets *o);

/* Commits, in the background, what has been acknowledged. */
void offsets_pump(struct offsets *o);
void offsets_watch(struct offsets *o, struct waiter *w);

/* Waits until all of it is committed, or a try has failed, or the deadline. */
rd_kafka_resp_err_t offsets_commit(struct offsets *o, int64_t deadline);

/* Whether that error from a commit means that the group has moved on, or is about to. */
bool offsets_outdated(rd_kafka_resp_err_t error);

#define REQUEST_TIMEOUT (5 * SECOND)
