#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "settings.h"

/* Returns the wait status, or -1. Standard input is the pipeline's, so the command gets none. */
static int run_shell(const char *const argv[])
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t ignored;
	pid_t child;
	int status = -1;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
	sigemptyset(&ignored);
	sigaddset(&ignored, SIGPIPE);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &ignored);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

	int cause =
		posix_spawn(&child, argv[0], &actions, &attributes, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	errno = cause;
	while (!cause && waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	return status;
}

bool command_run(const struct piece *p, struct store_error *error)
{
	char *file = xprintf("%s%s", p->place->address, p->path);
	char *folder = span_dup(span_between(file, strrchr(file, '/')));
	char *records = xprintf("%" PRIu64, p->records);

	/* Names are made from records, so they go in as arguments and never as shell text. */
	int status = run_shell((const char *const[]){ "/bin/sh", "-c", settings.command, "--exec",
	                                              file, folder, records, NULL });

	if (status < 0)
		place_failed(error, "run --exec for", file);
	else
		snprintf(error->text, sizeof(error->text), "--exec %s %d for '%s'",
		         WIFEXITED(status) ? "exited with status" : "was ended by signal",
		         WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), file);
	free(file);
	free(folder);
	free(records);
	return status == 0;
}
