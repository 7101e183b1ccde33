/*
 * One wait for many things. In each turn of a loop, every module that has run out of work adds what
 * it is waiting for, and waiter_wait sleeps until any of it happens. It does not say what: each
 * module then looks for itself. A zeroed waiter is ready for use.
 */
#pragma once

#include <poll.h>

#include "base/buf.h"
#include "base/clock.h"

struct waiter {
	struct pollfd *fds;
	size_t count, cap;
	bool timed;
	int64_t deadline;
};

/* A negative fd is ignored. With no events, only an error or a hang-up wakes. */
void waiter_add(struct waiter *w, int fd, short events);

/* By clock_now. NEVER is ignored. */
void waiter_until(struct waiter *w, int64_t deadline);

/* Leaves w empty. */
void waiter_wait(struct waiter *w);

void waiter_free(struct waiter *w);

/* What poll says of fd right now. */
short poll_now(int fd, short events);

/* A bell is a descriptor that another thread, or a signal handler, can make readable. */
int bell_open(void);
void bell_ring(int bell);
void bell_clear(int bell);
