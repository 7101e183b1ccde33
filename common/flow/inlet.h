/*
 * A program's input: standard input or files, cut into batches of whole lines, with the marks of a
 * Penstock writer and the way back for receipts. It never blocks on a pipe. The loop is:
 *
 *	switch (inlet_next(in, &batch)) { ... case INLET_IDLE: inlet_watch(in, &w); waiter_wait(&w);
 *}
 *
 * A stage that has no room for input calls inlet_pump and inlet_watch_control instead, so that
 * receipts and stop requests keep flowing. The inlet passes a requested stop upstream, and then
 * yields what was already on its way, and INLET_END. It counts stats->in, and sends overlong lines
 * to the rejects. One thread uses it.
 */
#pragma once

#include "base/cli.h"
#include "base/waiter.h"
#include "flow/mark.h"

struct inlet;

struct inlet_options {
	struct cli_list files; /* none, or "-", is standard input; *.gz and *.zst are unpacked */

	/*
	 * Set by a stage that stores tokens with its data: whether it holds one for the stream.
	 * The inlet then does the seeking, yields only batches that follow on from that token,
	 * and locks the head's home against an earlier run's stage that is still draining. A
	 * batch in parts is yielded only once all have come: commit nothing after a MARK_MORE.
	 */
	bool (*held)(void *arg, uint64_t stream, struct token *token);
	void *arg;

	/* Saves a pass: a batch with no mark claims no records, and the stage adds to stats->in. */
	bool counts_lines;
};

enum inlet_event {
	INLET_IDLE,

	/*
	 * What follows has a new head: see inlet_marked and inlet_home. It comes before the first
	 * batch (at the latest after a second of silence, or before INLET_END), and again only
	 * for input such as "{ a; b; } |". No receipt is owed to the earlier head any more.
	 */
	INLET_BEGIN,
	INLET_BATCH,

	/* For good. A head that wanted receipts has had them all, unless inlet_broken. */
	INLET_END,
};

/* It lasts until the next inlet_next. */
struct batch {
	/* Each with its newline: walk them with span_split. BUF_SLACK readable bytes follow. */
	struct span lines;
	struct mark mark; /* if the input has no marks, only records is set */
};

/* Call it early: it meets the writer. Dies if a file cannot be read. */
struct inlet *inlet_open(const struct inlet_options *options);

enum inlet_event inlet_next(struct inlet *in, struct batch *batch);
void inlet_watch(struct inlet *in, struct waiter *w);

/* Moves the last batch's lines into an empty buffer without copying them, to outlast it. */
void inlet_take_lines(struct inlet *in, struct buf *lines);

void inlet_pump(struct inlet *in);
void inlet_watch_control(struct inlet *in, struct waiter *w);

/* Whether the head wants receipts, and its home: an absolute path, or NULL if it has none. */
bool inlet_marked(const struct inlet *in);
const char *inlet_home(const struct inlet *in);

/*
 * All batches up to seq are durable. Syncs the rejects first. A receipt never waits for the end of
 * input, as the end waits for it. Does nothing for seq 0.
 */
void inlet_receipt(struct inlet *in, uint64_t seq);

/* The newest yielded batch that someone is waiting on and that has no receipt yet, or 0. */
uint64_t inlet_awaited(const struct inlet *in);

/* Whether the input will end by itself: only a backlog is left. */
bool inlet_ending(const struct inlet *in);

/* After INLET_END: a stage upstream died, or a file was left unfinished. Commit, and exit 75. */
bool inlet_broken(const struct inlet *in);

/* For a stage that passes marks on: sends up what came from its own reader. */
void inlet_tell(struct inlet *in, const struct notice *notice);

/* For the same: whether the head has had its last receipt and left. */
bool inlet_head_left(const struct inlet *in);

/* Syncs the rejects, and frees in. */
void inlet_close(struct inlet *in);
