#include "base/helper.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

struct helper {
	pthread_t thread;
	sem_t wanted;
	int bell;
	void (*task)(void *arg); /* NULL ends the thread */
	void *arg;
	atomic_bool done;
};

static void *run(void *arg)
{
	struct helper *h = arg;

	while (TEMP_FAILURE_RETRY(sem_wait(&h->wanted)) == 0 && h->task) {
		h->task(h->arg);
		h->done = true;
		bell_ring(h->bell);
	}
	return NULL;
}

struct helper *helper_open(void)
{
	struct helper *h = xalloc(sizeof(*h));

	h->bell = bell_open();
	sem_init(&h->wanted, 0, 0);
	errno = pthread_create(&h->thread, NULL, run, h);
	if (errno)
		die(STATUS_SYSTEM, "cannot start a thread: %m");
	return h;
}

void helper_start(struct helper *h, void (*task)(void *arg), void *arg)
{
	h->task = task;
	h->arg = arg;
	sem_post(&h->wanted);
}

bool helper_done(struct helper *h, bool wait)
{
	if (!wait && !h->done)
		return false;

	/* Each ring is taken with its task, or a late one would keep waking the loop. */
	for (struct pollfd ring = { .fd = h->bell, .events = POLLIN }; poll(&ring, 1, -1) < 1;)
		continue;
	bell_clear(h->bell);
	h->done = false;
	return true;
}

void helper_watch(const struct helper *h, struct waiter *w)
{
	waiter_add(w, h->bell, POLLIN);
}

void helper_close(struct helper *h)
{
	if (!h)
		return;
	helper_start(h, NULL, NULL);
	pthread_join(h->thread, NULL);
	sem_destroy(&h->wanted);
	close(h->bell);
	free(h);
}
