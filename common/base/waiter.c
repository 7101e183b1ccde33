#include "base/waiter.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>

void waiter_add(struct waiter *w, int fd, short events)
{
	if (fd < 0)
		return;
	if (w->count == w->cap) {
		w->cap = 2 * w->cap + 8;
		w->fds = xrealloc(w->fds, w->cap, sizeof(*w->fds));
	}
	w->fds[w->count++] = (struct pollfd){ .fd = fd, .events = events };
}

void waiter_until(struct waiter *w, int64_t deadline)
{
	if (deadline == NEVER || (w->timed && w->deadline <= deadline))
		return;
	w->timed = true;
	w->deadline = deadline;
}

void waiter_wait(struct waiter *w)
{
	int64_t left = w->timed ? w->deadline - clock_now() : -1;

	if ((!w->timed || left > 0) && poll(w->fds, w->count, (int)(left < DAY ? left : DAY)) < 0 &&
	    errno != EINTR)
		die(STATUS_SYSTEM, "cannot wait: %m");
	w->count = 0;
	w->timed = false;
}

void waiter_free(struct waiter *w)
{
	free(w->fds);
	*w = (struct waiter){ 0 };
}

short poll_now(int fd, short events)
{
	struct pollfd p = { .fd = fd, .events = events };

	poll(&p, 1, 0);
	return p.revents;
}

int bell_open(void)
{
	int bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	if (bell < 0)
		die(STATUS_SYSTEM, "cannot make an event descriptor: %m");
	return bell;
}

void bell_ring(int bell)
{
	eventfd_write(bell, 1);
}

void bell_clear(int bell)
{
	eventfd_t rings;

	eventfd_read(bell, &rings);
}
