/*
 * Passing trouble: the back-off between tries, what the operator is told, and when to give up.
 * A zeroed retry has had no failure. It is for one thread, or for use under a lock.
 */
#pragma once

#include "base/clock.h"
#include "base/diag.h"

struct retry {
	unsigned failures; /* since the last success */
	int64_t since;     /* the first of them, by clock_now */
	int64_t due;       /* when to try again */
	int64_t said_at;
	uint64_t said; /* a hash of what was last reported */
};

/*
 * Sets due, 100 ms to 5 s ahead. The message is shown at once, and then once a minute, or every
 * 5 s if it keeps changing.
 */
PRINTF_LIKE(2) void retry_failed(struct retry *r, const char *format, ...);

/* Says so, if there had been failures. */
void retry_succeeded(struct retry *r);

/* Sleeps until due, for a caller with nothing else to attend to. */
void retry_sleep(const struct retry *r);

#define GIVE_UP_DEFAULT ((int64_t)-1)
#define GIVE_UP_HELP "exit 75 after this long without progress (never; 60s once input has ended)"

/*
 * When a sink that has been stuck since stuck_since gives up, or NEVER. limit is its --give-up: a
 * duration, 0 for never, or GIVE_UP_DEFAULT. A requested stop brings the time forward.
 */
int64_t retry_give_up_at(int64_t limit, int64_t stuck_since, bool input_ending);
