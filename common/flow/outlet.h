/*
 * A program's output, with marks going down and notices coming back. It never blocks on a pipe.
 * Each turn of a loop calls outlet_pump, takes the notices, and calls outlet_watch before waiting.
 * Sources use it through source.h and filters through filter.h. One thread uses it.
 */
#pragma once

#include "base/waiter.h"
#include "flow/mark.h"

struct outlet;

/* Call it early: it meets the reader. The outlet owns fd. */
struct outlet *outlet_open(int fd);

/* From here to outlet_end every batch has a mark. home is the head's, or NULL. */
void outlet_begin(struct outlet *out, const char *home);

/*
 * Takes whole lines out of the buffer, leaving it empty. It queues any amount, so ask
 * outlet_has_room first. Without outlet_begin, mark is ignored.
 */
void outlet_send(struct outlet *out, struct buf *lines, const struct mark *mark);

/* Whether all that was sent has been written. */
bool outlet_has_room(const struct outlet *out);

/* Someone is waiting for the receipt of all that has been sent. */
void outlet_hurry(struct outlet *out);

/* Says that only a backlog is left to send. */
void outlet_ending(struct outlet *out);

/* The head has had its last receipt. */
void outlet_end(struct outlet *out);

void outlet_pump(struct outlet *out);
void outlet_watch(struct outlet *out, struct waiter *w);
bool outlet_notice(struct outlet *out, struct notice *notice);

/* The reader has gone. What is sent from then on is thrown away, and gets no receipt. */
bool outlet_gone(const struct outlet *out);

/* Whether the last reader down the line is known to be foreign. */
bool outlet_foreign(const struct outlet *out);

/*
 * Waits until all is written, and frees out. Unless clean, the reader takes the writer for dead.
 * False, with a message, if the run must exit 75 because a sink that has files to publish never
 * came; false too if the reader went before all was written.
 */
bool outlet_close(struct outlet *out, bool clean);
