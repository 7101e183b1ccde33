/*
 * Gathers records into a growing piece for each route, decides when a piece is complete, and makes
 * checkpoints. A complete piece goes to the publisher after the next checkpoint. For the main
 * thread.
 */
#pragma once

#include "flow/mark.h"
#include "state.h"

#define ROLLER_BY_CLOCK "filed by the clock" /* a counter */

void roller_init(void);
void roller_free(void);

/* New pieces and tokens go to this state. Nothing may be open or await a checkpoint. */
void roller_use(struct state *s);

void roller_take(struct span lines, const struct mark *mark);

/* The stream's token, as of the last batch taken. */
bool roller_token(uint64_t stream, struct token *token);

/* Completes the pieces whose time is up, and returns when to ask again. quiet: no input waits. */
int64_t roller_tick(bool quiet);

void roller_close_all(void);

/* Whether staging can take more. If it cannot, this completes what must be published first. */
bool roller_has_room(void);

/* When the oldest open piece was begun, by clock_wall, or 0. */
int64_t roller_oldest(void);

/* Whether a complete piece awaits a checkpoint. */
bool roller_has_closed(void);

/* Makes all that was taken durable. It must end with a whole batch. */
void roller_checkpoint(void);
