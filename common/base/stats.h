/*
 * A program's counters. They live in a memory file named STATS_NAME, which pipestat reads through
 * /proc, so there is nothing to set up or to clean away. Each field has one writing thread.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define STATS_NAME "penstock-stats"
#define STATS_VERSION 1
#define STATS_JOINTS 32
#define STATS_COUNTERS 24

enum joint_state {
	JOINT_UNMET,    /* nobody has come yet */
	JOINT_FOREIGN,  /* another kind of program, a file or a terminal */
	JOINT_PLAIN,    /* a Penstock program, with no receipts wanted */
	JOINT_RECEIPTS, /* a Penstock program, with receipts */
};

struct stats_joint {
	uint64_t pipe;    /* its inode, or 0 if this is no pipe */
	uint32_t state;   /* an enum joint_state */
	uint32_t blocked; /* for an output: bytes are waiting for the reader */
};

struct stats_counter {
	char name[55];
	bool alarming;
	uint64_t value;
};

struct stats {
	uint64_t version;
	char program[32];
	int64_t started; /* by clock_wall, like the other times here */

	/*
	 * in + added = out + dropped + rejected + pending. Inlets, outlets, filters and the rejects
	 * module keep their own; a source counts in, and a sink out.
	 */
	uint64_t in, added, out, dropped, rejected;
	uint64_t bytes_in, bytes_out;

	/* What a spool or a sink holds and has yet to deliver, from earlier runs too. */
	uint64_t backlog_records, backlog_bytes;
	int64_t backlog_since;

	uint32_t stalled; /* it is not taking input, for a reason of its own: full, or retrying */
	uint32_t output_count;
	struct stats_joint input, outputs[STATS_JOINTS];

	int64_t error_time;
	char error[256];

	uint64_t counter_count;
	struct stats_counter counters[STATS_COUNTERS];
};

/* Always usable. cli_parse moves it, so keep no pointer into it from before. */
extern struct stats *stats;

void stats_publish(void);

/*
 * The counter of that name, which reads well after a number: "not JSON". An alarming one that is
 * not zero brings out the summary.
 */
uint64_t *stats_counter(const char *name, bool alarming);

void stats_set_error(const char *text);

/* The last act of a program: one line of counts, if something needs attention or --verbose asks. */
void stats_summary(void);
