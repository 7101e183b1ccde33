#include "syncer.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "disk/file.h"

struct syncer {
	pthread_t thread;
	sem_t wanted;
	int fd, bell;
	const char *path; /* NULL ends the thread */
	atomic_bool done;
};

static void *run(void *arg)
{
	struct syncer *s = arg;

	while (TEMP_FAILURE_RETRY(sem_wait(&s->wanted)) == 0 && s->path) {
		file_sync(s->fd, s->path);
		s->done = true;
		bell_ring(s->bell);
	}
	return NULL;
}

struct syncer *syncer_open(void)
{
	struct syncer *s = xalloc(sizeof(*s));

	s->bell = bell_open();
	sem_init(&s->wanted, 0, 0);
	errno = pthread_create(&s->thread, NULL, run, s);
	if (errno)
		die(STATUS_SYSTEM, "cannot start a thread: %m");
	return s;
}

void syncer_start(struct syncer *s, int fd, const char *path)
{
	s->fd = fd;
	s->path = path;
	sem_post(&s->wanted);
}

bool syncer_done(struct syncer *s, bool wait)
{
	if (!wait && !s->done)
		return false;

	/* Each ring is taken with its sync, or a late one would keep waking the loop. */
	for (struct pollfd ring = { .fd = s->bell, .events = POLLIN }; poll(&ring, 1, -1) < 1;)
		continue;
	bell_clear(s->bell);
	s->done = false;
	return true;
}

void syncer_watch(const struct syncer *s, struct waiter *w)
{
	waiter_add(w, s->bell, POLLIN);
}

void syncer_close(struct syncer *s)
{
	syncer_start(s, -1, NULL);
	pthread_join(s->thread, NULL);
	sem_destroy(&s->wanted);
	close(s->bell);
	free(s);
}
