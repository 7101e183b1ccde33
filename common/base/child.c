#include "base/child.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

pid_t child_start(const char *const *argv, int in, int out, bool own_group)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	struct sigaction on_child;
	sigset_t defaults;
	pid_t pid;

	/* A parent may have left SIGCHLD ignored, which would throw the child's status away. */
	if (sigaction(SIGCHLD, NULL, &on_child) == 0 && on_child.sa_handler == SIG_IGN)
		signal(SIGCHLD, SIG_DFL);
	sigemptyset(&defaults);
	sigaddset(&defaults, SIGPIPE);
	if (posix_spawn_file_actions_init(&files) || posix_spawnattr_init(&attributes) ||
	    posix_spawn_file_actions_adddup2(&files, in, STDIN_FILENO) ||
	    posix_spawn_file_actions_adddup2(&files, out, STDOUT_FILENO))
		die(STATUS_SYSTEM, "out of memory");
	posix_spawnattr_setsigdefault(&attributes, &defaults);
	posix_spawnattr_setflags(&attributes,
	                         POSIX_SPAWN_SETSIGDEF | (own_group ? POSIX_SPAWN_SETPGROUP : 0));

	int error = posix_spawnp(&pid, argv[0], &files, &attributes, (char *const *)argv, environ);

	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	errno = error;
	return error ? -1 : pid;
}

bool child_ended(pid_t pid, bool block, int *outcome)
{
	pid_t found = TEMP_FAILURE_RETRY(waitpid(pid, outcome, block ? 0 : WNOHANG));

	if (found < 0)
		die(STATUS_SYSTEM, "cannot wait for process %d: %m", (int)pid);
	return found > 0;
}

int child_status(int outcome)
{
	return WIFEXITED(outcome) ? WEXITSTATUS(outcome) : 128 + WTERMSIG(outcome);
}

const char *child_story(int outcome)
{
	static char text[40];

	if (WIFEXITED(outcome))
		snprintf(text, sizeof(text), "exited with status %d", WEXITSTATUS(outcome));
	else
		snprintf(text, sizeof(text), "was killed by signal %d", WTERMSIG(outcome));
	return text;
}
