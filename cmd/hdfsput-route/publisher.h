/*
 * Takes complete pieces to their places, beside ingest: several uploads at once, and the renames of
 * a route in order. For the main thread, which calls publisher_pump in each turn of its loop.
 */
#pragma once

#include "base/waiter.h"
#include "state.h"

struct backlog {
	size_t pieces;
	size_t earlier;  /* those of them that are for an earlier DEST */
	uint64_t staged; /* bytes, but for those */
};

void publisher_init(void);

/* Takes a piece whose completion is in the journal, or one that an earlier run left. */
void publisher_add(struct piece *p);

/* Tells of a piece that is still growing, after each checkpoint that has changed it. */
void publisher_growing(struct piece *p);

void publisher_pump(void);
void publisher_watch(struct waiter *w);

struct backlog publisher_backlog(void);

/* Whether there is no more to do for the pieces that it has been given. */
bool publisher_idle(void);

/* When the oldest of those pieces was begun, by clock_wall, or 0. */
int64_t publisher_oldest(void);

/* Returns the exit status: whether records were lost, or left for the operator to decide on. */
enum status publisher_close(void);
