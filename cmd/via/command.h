/* Running the foreign command once, on some lines. For use inside a filter's callbacks. */
#pragma once

#include "base/cli.h"
#include "base/waiter.h"

struct command {
	const char **argv;
	bool accepted[256]; /* the exit statuses that are no failure */

	/* After a failure: what happened, and the status for via to exit with. */
	struct buf trouble;
	int status;

	/* The rest is private. */
	int input;
	struct buf output;
	struct waiter waiter;
};

/* Gets whole lines. Only if the output is large does any of it come before the command succeeds. */
typedef void command_take_fn(struct span lines, void *arg);

void command_open(struct command *c, struct cli_list words, struct cli_list ok_statuses);

/* False if the command failed. */
bool command_run(struct command *c, struct span input, command_take_fn *take, void *arg);

void command_close(struct command *c);
