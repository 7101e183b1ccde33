/*
 * Threads for work that blocks. A job that fails is reported and run again, with back-off, until it
 * succeeds, without holding other jobs up. Only the main thread calls these functions.
 */
#pragma once

#include "base/waiter.h"
#include "store.h"

struct job {
	bool (*run)(struct job *job, struct store_error *error); /* in another thread */
	void (*done)(struct job *job);                           /* inside pool_pump */
	bool heavy;    /* it takes much memory, so few of its kind run at once */
	bool optional; /* a failure is reported, and then it is done */

	/* The rest is private. */
	struct job *next;
	int64_t started;
	char *error;
	bool retried;
};

void pool_submit(struct job *job);
void pool_pump(void);
void pool_watch(struct waiter *w);

/* Whether any job is not done yet. */
bool pool_busy(void);

/* Since when jobs have been failing with no success, by clock_now, or NEVER. */
int64_t pool_stuck_since(void);

/* Waits for the jobs that are running, and forgets their results and all other jobs. */
void pool_close(void);
