#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/child.h"
#include "base/io.h"
#include "base/stop.h"
#include "base/units.h"
#include "flow/filter.h"

/* Output up to this size is held back until the command has succeeded. */
#define HELD_OUTPUT (4 * MIB)
#define READ_SIZE (256 * KIB)

struct run {
	command_take_fn *take;
	void *arg;
	size_t whole; /* the bytes of output that are whole lines */
	bool given;   /* some of it has gone on */
	bool overlong;
};

static int child_bell = -1;

static void on_child(int signal_number)
{
	int cause = errno;

	(void)signal_number;
	bell_ring(child_bell);
	errno = cause;
}

static bool is_one_of(const char *name, const char *const *names)
{
	while (*names && strcmp(name, *names) != 0)
		names++;
	return *names;
}

void command_open(struct command *c, struct cli_list words, struct cli_list ok_statuses)
{
	static const char *const greps[] = { "grep",     "egrep",     "fgrep", "zgrep",
		                             "pcregrep", "pcre2grep", "rg",    NULL };
	const char *name = cli_shift(&words, "COMMAND");
	bool is_grep = is_one_of(basename(name), greps);
	struct sigaction action = { .sa_handler = on_child, .sa_flags = SA_RESTART };
	size_t count = 0;
	uint64_t status;

	/* Only for grep does 1 mean "nothing found": from Python or iconv it is a failure. */
	c->accepted[0] = true;
	c->accepted[1] = is_grep;
	for (size_t i = 0; i < ok_statuses.count; i++) {
		if (!units_parse_number(span_of(ok_statuses.items[i]), &status) || status > 125)
			die_usage("--ok-status takes a number up to 125, not '%s'",
			          ok_statuses.items[i]);
		c->accepted[status] = true;
	}
	c->argv = xalloc((words.count + 3) * sizeof(*c->argv));
	c->argv[count++] = name;
	/* Without it, one stray byte makes grep withhold the rest of a batch, and report success.
	 */
	if (is_grep)
		c->argv[count++] = "-a";
	while (words.count)
		c->argv[count++] = cli_shift(&words, "ARGUMENT");

	/* From a file in memory the command reads at its own pace, and nothing can deadlock. */
	c->input = memfd_create("penstock-batch", MFD_CLOEXEC);
	if (c->input < 0)
		die(STATUS_SYSTEM, "cannot make a file in memory: %m");
	child_bell = bell_open();
	sigaction(SIGCHLD, &action, NULL);
}

static void give(struct command *c, struct run *run)
{
	if (run->whole)
		run->take((struct span){ c->output.data, run->whole }, run->arg);
	buf_drop(&c->output, run->whole);
	run->whole = 0;
	run->given = true;
}

/* False at the end of the output. */
static bool read_output(struct command *c, int fd, struct run *run)
{
	char *fresh = buf_room(&c->output, READ_SIZE);
	ssize_t n = read(fd, fresh, READ_SIZE);

	if (n < 0 && errno != EAGAIN && errno != EINTR)
		die(STATUS_IO, "cannot read from '%s': %m", c->argv[0]);
	if (n < 0) {
		waiter_add(&c->waiter, fd, POLLIN);
		filter_wait(&c->waiter);
		return true;
	}

	const char *newline = memrchr(fresh, '\n', (size_t)n);

	c->output.len += (size_t)n;
	if (newline)
		run->whole = (size_t)(newline + 1 - c->output.data);
	if (run->whole > HELD_OUTPUT)
		give(c, run);
	run->overlong = c->output.len - run->whole > 2 * RECORD_MAX;
	return n > 0 && !run->overlong;
}

/* Returns the outcome, or -1 if the command could not be started. */
static int attempt(struct command *c, struct run *run)
{
	int ends[2];
	int outcome;

	if (pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ||
	    lseek(c->input, 0, SEEK_SET) < 0)
		die(STATUS_SYSTEM, "cannot make a pipe: %m");
	fcntl(ends[0], F_SETPIPE_SZ, (int)(2 * READ_SIZE));
	buf_clear(&c->output);
	run->whole = 0;

	pid_t pid = child_start(c->argv, c->input, ends[1], false);

	io_close(&ends[1]);
	while (pid > 0 && read_output(c, ends[0], run))
		continue;
	io_close(&ends[0]);
	if (pid < 0)
		return -1;
	if (run->overlong)
		kill(pid, SIGKILL);
	for (bell_clear(child_bell); !child_ended(pid, false, &outcome); bell_clear(child_bell)) {
		waiter_add(&c->waiter, child_bell, POLLIN);
		filter_wait(&c->waiter);
	}
	return outcome;
}

static bool was_stopped(int outcome)
{
	return outcome > 0 && stop_requested() &&
	       (child_status(outcome) == 128 + SIGINT || child_status(outcome) == 128 + SIGTERM);
}

bool command_run(struct command *c, struct span input, command_take_fn *take, void *arg)
{
	struct run run = { .take = take, .arg = arg };

	if (io_write_at(c->input, input.data, input.len, 0) < 0 ||
	    ftruncate(c->input, (off_t)input.len) < 0)
		die(STATUS_SYSTEM, "cannot hold a batch in memory: %m");

	int outcome = attempt(c, &run);

	/* Ctrl-C and systemd signal the command too, but the batch is still to be finished. */
	if (was_stopped(outcome) && !run.given)
		outcome = attempt(c, &run);
	if (outcome < 0) {
		c->status = errno == ENOENT ? 127 : 126;
		buf_printf(&c->trouble, "cannot be run: %m");
	} else if (run.overlong) {
		c->status = STATUS_DATA;
		buf_printf(&c->trouble, "wrote 128 MiB without a newline");
	} else if (!c->accepted[child_status(outcome)]) {
		c->status = child_status(outcome);
		buf_printf(&c->trouble, "%s%s", child_story(outcome),
		           c->status == 1 ? " (if that is no failure, give --ok-status 1)" : "");
	} else {
		if (c->output.len > run.whole)
			buf_add_byte(&c->output, '\n');
		run.whole = c->output.len;
		give(c, &run);
	}
	return !c->status;
}

void command_close(struct command *c)
{
	free((void *)c->argv);
	io_close(&c->input);
	buf_free(&c->output);
	buf_free(&c->trouble);
	waiter_free(&c->waiter);
}
