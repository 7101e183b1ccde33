#include "pool.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/io.h"
#include "base/retry.h"

/* A small upload spends most of its time waiting for the DataNode. */
#define THREADS 16
#define HEAVY_THREADS 3

/* Failed jobs are run again in rounds of this many, so that an outage is not hammered. */
#define ROUND 32
#define FIRST_PAUSE 50
#define LONGEST_PAUSE (5 * SECOND)

struct list {
	struct job *first, *last;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t work_waits = PTHREAD_COND_INITIALIZER;

/* Under the lock. */
static struct list light, heavy, finished;
static size_t heavy_running;
static bool closing;

/* The main thread's. */
static pthread_t threads[THREADS];
static size_t thread_count;
static int bell = -1;
static size_t in_flight; /* queued or running */
static size_t failing;   /* have failed, and are not done yet */
static struct list failed;
static struct retry trouble;
static int64_t round_due = NEVER;
static int64_t round_pause = FIRST_PAUSE;
static int64_t succeeded_at;
static int64_t stuck_since = NEVER;

static void push(struct list *list, struct job *job)
{
	job->next = NULL;
	*(list->first ? &list->last->next : &list->first) = job;
	list->last = job;
}

static struct job *pop(struct list *list)
{
	struct job *job = list->first;

	if (job)
		list->first = job->next;
	return job;
}

static void *work(void *arg)
{
	pthread_mutex_lock(&lock);
	while (!closing) {
		struct job *job =
			pop(heavy.first && heavy_running < HEAVY_THREADS ? &heavy : &light);
		struct store_error error = { 0 };

		if (!job) {
			pthread_cond_wait(&work_waits, &lock);
			continue;
		}
		heavy_running += job->heavy;
		pthread_mutex_unlock(&lock);

		job->started = clock_now();
		job->error = job->run(job, &error) ? NULL : xstrdup(error.text);

		pthread_mutex_lock(&lock);
		heavy_running -= job->heavy;
		if (!finished.first)
			bell_ring(bell);
		push(&finished, job);
	}
	pthread_mutex_unlock(&lock);
	return arg;
}

void pool_submit(struct job *job)
{
	if (bell < 0)
		bell = bell_open();
	if (++in_flight > thread_count && thread_count < THREADS) {
		int cause = pthread_create(&threads[thread_count], NULL, work, NULL);

		if (cause && !thread_count)
			die(STATUS_SYSTEM, "cannot start a thread: %s", strerror(cause));
		thread_count += !cause;
	}
	pthread_mutex_lock(&lock);
	push(job->heavy ? &heavy : &light, job);
	pthread_mutex_unlock(&lock);
	pthread_cond_signal(&work_waits);
}

static void note_failure(struct job *job)
{
	retry_failed(&trouble, "%s", job->error);
	failing += !job->retried;
	job->retried = true;
	push(&failed, job);
	if (stuck_since == NEVER)
		stuck_since = job->started > succeeded_at ? job->started : succeeded_at;
	if (round_due == NEVER) {
		round_due = clock_now() + round_pause;
		round_pause = 2 * round_pause < LONGEST_PAUSE ? 2 * round_pause : LONGEST_PAUSE;
	}
}

static void note_success(struct job *job)
{
	succeeded_at = clock_now();
	failing -= job->retried;
	stuck_since = failing ? succeeded_at : NEVER;
	if (job->retried) {
		round_pause = FIRST_PAUSE;
		round_due = failed.first ? succeeded_at : NEVER;
	}
	if (!failing)
		retry_succeeded(&trouble);
	job->retried = false;
}

void pool_pump(void)
{
	struct list results = { 0 };

	if (!pool_busy())
		return;
	pthread_mutex_lock(&lock);
	if (finished.first) {
		bell_clear(bell);
		results = finished;
		finished.first = NULL;
	}
	pthread_mutex_unlock(&lock);

	for (struct job *job; (job = pop(&results));) {
		bool again = job->error && !job->optional;

		in_flight--;
		if (again)
			note_failure(job);
		else if (job->error)
			retry_failed(&trouble, "%s", job->error);
		else if (!job->optional)
			note_success(job);
		free(job->error);
		job->error = NULL;
		if (!again)
			job->done(job);
	}
	if (clock_now() >= round_due) {
		for (size_t i = 0; i < ROUND && failed.first; i++)
			pool_submit(pop(&failed));
		round_due = failed.first ? clock_now() + round_pause : NEVER;
	}
}

void pool_watch(struct waiter *w)
{
	waiter_add(w, bell, POLLIN);
	waiter_until(w, round_due);
}

bool pool_busy(void)
{
	return in_flight || failed.first;
}

int64_t pool_stuck_since(void)
{
	return stuck_since;
}

void pool_close(void)
{
	pthread_mutex_lock(&lock);
	closing = true;
	pthread_mutex_unlock(&lock);
	pthread_cond_broadcast(&work_waits);
	while (thread_count)
		pthread_join(threads[--thread_count], NULL);
	for (struct job *job; (job = pop(&finished));)
		free(job->error);
	io_close(&bell);
}
