#include "flow/source.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/queue.h"
#include "base/stats.h"
#include "base/stop.h"
#include "flow/outlet.h"
#include "flow/rejects.h"

#define MAX_IN_FLIGHT 4096

/* A reader that has not shown itself by now is foreign, whatever the filters have dropped. */
#define UNSEEN_IS_FOREIGN MINUTE

struct flight {
	struct mark mark;
	bool voided; /* by a seek */
};

struct source {
	struct outlet *out;
	struct source_options options;
	struct queue flights;
	uint64_t sent, hurried;
	int64_t opened;
	bool peeking;
};

struct source *source_open(void)
{
	struct source *src = xalloc(sizeof(*src));

	src->out = outlet_open(STDOUT_FILENO);
	src->flights = QUEUE_OF(struct flight);
	src->opened = clock_now();
	return src;
}

void source_begin(struct source *src, const struct source_options *options)
{
	src->options = *options;
	if (options->home)
		rejects_set_home(options->home);
	outlet_begin(src->out, options->home);
}

bool source_has_room(const struct source *src)
{
	return outlet_has_room(src->out) && queue_count(&src->flights) < MAX_IN_FLIGHT;
}

uint64_t source_send(struct source *src, struct buf *lines, const struct mark *mark)
{
	struct flight flight = { .mark = *mark };

	flight.mark.seq = ++src->sent;
	queue_push(&src->flights, &flight);
	stats->out += mark->records;
	rejects_sync();
	outlet_send(src->out, lines, &flight.mark);
	if (queue_count(&src->flights) == MAX_IN_FLIGHT / 2 ||
	    queue_count(&src->flights) >= MAX_IN_FLIGHT)
		source_hurry(src);
	return flight.mark.seq;
}

void source_hurry(struct source *src)
{
	if (src->hurried < src->sent)
		outlet_hurry(src->out);
	src->hurried = src->sent;
}

void source_ending(struct source *src)
{
	outlet_ending(src->out);
}

static void settle(struct source *src, uint64_t seq, bool moves, bool by_receipt)
{
	const struct flight *oldest;

	while ((oldest = queue_at(&src->flights, 0)) &&
	       (oldest->mark.seq <= seq || oldest->voided)) {
		struct flight flight = *oldest;

		queue_pop(&src->flights, NULL);
		if (moves && !flight.voided && src->options.acked)
			src->options.acked(src->options.arg, &flight.mark, by_receipt);
	}
}

static void seek(struct source *src, const struct notice *notice)
{
	struct flight *flight;

	for (size_t i = 0; (flight = queue_at(&src->flights, i)); i++) {
		if (flight->mark.stream == notice->stream && !flight->voided) {
			flight->voided = true;
			stats->out -= flight->mark.records;
			stats->in -=
				stats->in < flight->mark.records ? stats->in : flight->mark.records;
		}
	}
	settle(src, 0, false, false);
	if (src->options.seek)
		src->options.seek(src->options.arg, notice->stream, &notice->token);
}

static void take_notice(struct source *src, const struct notice *notice)
{
	bool guarded = src->options.receipted && !src->options.consume;

	switch (notice->kind) {
	case NOTICE_RECEIPT:
		src->options.receipted |= src->options.home != NULL;
		settle(src, notice->seq, true, true);
		break;
	case NOTICE_TAKEN:
		if (guarded && !src->peeking)
			diag_note("the reader gives no receipts, so the saved position stays where "
			          "it "
			          "is; --consume would move it");
		src->peeking = guarded;
		settle(src, notice->seq, !guarded, false);
		break;
	case NOTICE_UNSEEN:
		settle(src, notice->seq, !guarded && clock_now() > src->opened + UNSEEN_IS_FOREIGN,
		       false);
		break;
	case NOTICE_SEEK:
		seek(src, notice);
		break;
	case NOTICE_STOP:
		stop_request();
		break;
	}
}

void source_pump(struct source *src)
{
	outlet_pump(src->out);
	for (struct notice notice; outlet_notice(src->out, &notice);)
		take_notice(src, &notice);
}

void source_watch(struct source *src, struct waiter *w)
{
	outlet_watch(src->out, w);
}

uint64_t source_settled(const struct source *src)
{
	const struct flight *oldest = queue_at(&src->flights, 0);

	return oldest ? oldest->mark.seq - 1 : src->sent;
}

bool source_idle(const struct source *src)
{
	return !queue_count(&src->flights);
}

bool source_peeking(const struct source *src)
{
	return src->peeking;
}

bool source_foreign(const struct source *src)
{
	return outlet_foreign(src->out);
}

bool source_stopped(const struct source *src)
{
	return stop_requested() || source_gone(src);
}

bool source_gone(const struct source *src)
{
	return outlet_gone(src->out);
}

void source_drain(struct source *src)
{
	struct waiter w = { 0 };

	for (;;) {
		source_hurry(src);
		source_pump(src);
		if (source_idle(src) || source_gone(src))
			break;
		source_hurry(src);
		source_watch(src, &w);
		waiter_wait(&w);
	}
	waiter_free(&w);
}

static bool release(struct source *src, bool clean)
{
	rejects_set_home(NULL);
	if (clean)
		outlet_end(src->out);

	bool whole = outlet_close(src->out, clean);

	queue_free(&src->flights);
	free(src);
	return whole && clean;
}

int source_close(struct source *src)
{
	if (source_gone(src) && outlet_foreign(src->out)) {
		rejects_sync();
		stop_by_broken_pipe();
	}
	if (source_gone(src))
		diag_warn("the stage after this one has gone");

	bool whole = release(src, source_idle(src) && !source_gone(src));

	stats_summary();
	return whole ? STATUS_OK : STATUS_AGAIN;
}

void source_abort(struct source *src)
{
	release(src, false);
}
