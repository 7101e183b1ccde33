/*
 * When to read from a foreign writer. One that trickles would cost a turn of every stage, and a
 * sync, for each line, so its lines are left to gather in the pipe. One that is quiet, fast, or
 * waiting for each answer is read at once. A zeroed pace is ready for use.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* In milliseconds, as are all times here. */
#define PACE_LONGEST 80

struct pace {
	int64_t rest, last_read, next_trial;
	size_t to_beat; /* a read of no more bytes shows that the rest gathered nothing */
};

/* Told of a read that emptied a pipe of that capacity, it returns the time for the next. */
int64_t pace_next(struct pace *p, int64_t now, size_t bytes, size_t capacity);
