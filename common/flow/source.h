/*
 * The head of a pipeline, on standard output: it numbers batches, tracks them until they are
 * acknowledged, and applies the rules for foreign readers. It never blocks. The loop is:
 *
 *	while (more to read && !source_stopped(src)) {
 *		source_pump(src);
 *		if (source_has_room(src) && a batch is ready) source_send(...);
 *		else { source_watch(src, &w); add your own; waiter_wait(&w); }
 *	}
 *	source_drain(src); save the positions; return source_close(src);
 *
 * It counts stats->out and the bytes; the caller counts stats->in. One thread uses it.
 */
#pragma once

#include "base/waiter.h"
#include "flow/mark.h"

struct source;

/* The callbacks run inside source_pump and source_drain. Either may be NULL. */
struct source_options {
	const char *home; /* an existing folder beside the saved position, or NULL */
	bool receipted;   /* a receipt has moved that position at some time */
	bool consume;     /* --consume: a foreign reader may move it all the same */

	/*
	 * The position of mark->stream may move to mark->to. Called in the order of sending.
	 * If by_receipt, store with the position that it is now receipted.
	 */
	void (*acked)(void *arg, const struct mark *mark, bool by_receipt);

	/*
	 * The stream's batches in flight are void, and a durable stage holds token. If that is true
	 * of your data, and ahead of the position that this run started from, go on from it;
	 * otherwise from that position, and if it is false under a new stream id (synced first;
	 * retire the old). The next batch of that stream must have MARK_RESTART, even if it has to
	 * be empty. It may be sent from within the callback.
	 */
	void (*seek)(void *arg, uint64_t stream, const struct token *token);
	void *arg;
};

#define CONSUME_HELP "let a reader that gives no receipts move the position"

/* First thing after the command line, to meet the reader; then, once it is known, the rest. */
struct source *source_open(void);
void source_begin(struct source *src, const struct source_options *options);

bool source_has_room(const struct source *src);

/*
 * Takes the lines (each written by record_write), leaving the buffer empty. Fill in the mark but
 * for seq, which is returned. It queues any amount, so ask source_has_room first.
 */
uint64_t source_send(struct source *src, struct buf *lines, const struct mark *mark);

/* Someone is waiting for what has been sent: a durable stage then commits as soon as it is idle. */
void source_hurry(struct source *src);

/* Says that the run will end by itself, as with --once. */
void source_ending(struct source *src);

void source_pump(struct source *src);
void source_watch(struct source *src, struct waiter *w);

/* Every batch up to this seq needs no more waiting: a receiver may answer its sender. */
uint64_t source_settled(const struct source *src);

/* Whether nothing is in flight. After a seek there may be more to read, so look again. */
bool source_idle(const struct source *src);

/* Whether a foreign reader is reading a receipted position, which therefore stays. */
bool source_peeking(const struct source *src);

/* Whether the last reader down the line is known to give no receipts. */
bool source_foreign(const struct source *src);

/* Whether to send no more: a stop was requested, here or downstream, or the reader has gone. */
bool source_stopped(const struct source *src);

/* Whether the reader has gone, so that no more receipts will come. */
bool source_gone(const struct source *src);

/* Hurries, and waits until source_idle or source_gone. */
void source_drain(struct source *src);

/*
 * Ends the output, prints the summary, frees src and returns the exit status. If a foreign reader
 * left early, the process ends by SIGPIPE. source_abort is for a source that failed: the stages
 * after it exit 75.
 */
int source_close(struct source *src);
void source_abort(struct source *src);
