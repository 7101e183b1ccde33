/* Other programs, run as children. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

/*
 * Starts argv[0], found by PATH, with in and out as its standard input and output, and if own_group
 * as the leader of a new process group. -1 leaves the cause in errno.
 */
pid_t child_start(const char *const *argv, int in, int out, bool own_group);

/* Whether the child has ended, waiting for that if block. *outcome is as from waitpid. */
bool child_ended(pid_t pid, bool block, int *outcome);

/* The exit status that a shell would give. */
int child_status(int outcome);

/* "exited with status 3" or "was killed by signal 9", valid until the next call. */
const char *child_story(int outcome);
