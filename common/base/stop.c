#include "base/stop.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/uio.h>
#include <unistd.h>

static int stop_bell = -1;
static int hangup_bell = -1;
static _Atomic int64_t requested_at;
static atomic_bool hung_up;

static void end_now(int signal_number)
{
	static char why[] = ": stopped before all was finished; a restart takes it from here\n";
	struct iovec line[] = {
		{ (void *)diag_program, strlen(diag_program) },
		{ why, sizeof(why) - 1 },
	};

	(void)signal_number;
	(void)!writev(STDERR_FILENO, line, COUNT_OF(line));
	_exit(STATUS_AGAIN);
}

void stop_request(void)
{
	int64_t not_yet = 0;

	if (!atomic_compare_exchange_strong(&requested_at, &not_yet, clock_now()))
		return;
	alarm(STOP_LIMIT / SECOND);
	bell_ring(stop_bell);
}

static void on_signal(int signal_number)
{
	int cause = errno;

	if (signal_number == SIGHUP) {
		hung_up = true;
		bell_ring(hangup_bell);
	} else if (signal_number == SIGINT && requested_at && clock_now() > requested_at + SECOND) {
		/* Not sooner: one Ctrl-C can arrive twice, through a wrapper such as timeout. */
		end_now(signal_number);
	} else {
		stop_request();
	}
	errno = cause;
}

static void catch_signal(int signal_number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART };

	sigaction(signal_number, &action, NULL);
}

void stop_init(void)
{
	if (stop_bell >= 0)
		return;
	stop_bell = bell_open();
	catch_signal(SIGPIPE, SIG_IGN);
	catch_signal(SIGALRM, end_now);
	catch_signal(SIGINT, on_signal);
	catch_signal(SIGTERM, on_signal);
}

bool stop_requested(void)
{
	return requested_at != 0;
}

int64_t stop_deadline(void)
{
	return requested_at ? requested_at + STOP_LIMIT : NEVER;
}

void stop_watch(struct waiter *w)
{
	/* The bell is never cleared, so that every thread hears it. */
	static _Thread_local bool woken;

	if (!woken) {
		woken = stop_requested();
		waiter_add(w, stop_bell, POLLIN);
	}
	waiter_add(w, hangup_bell, POLLIN);
}

void stop_catch_hangup(void)
{
	hangup_bell = bell_open();
	catch_signal(SIGHUP, on_signal);
}

bool stop_take_hangup(void)
{
	if (!hung_up)
		return false;
	bell_clear(hangup_bell);
	hung_up = false;
	return true;
}

void stop_by_broken_pipe(void)
{
	catch_signal(SIGPIPE, SIG_DFL);
	raise(SIGPIPE);
	_exit(128 + SIGPIPE);
}
