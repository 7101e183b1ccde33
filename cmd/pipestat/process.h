/* What /proc tells of a process. One that has ended, or is another user's, tells nothing. */
#pragma once

#include "survey.h"

/* Adds every Penstock program, and every other with a pipe on stdin or stdout, by rising pid. */
void process_find_all(struct survey *survey);

/* Reads s->last again. */
void process_refresh(struct stage *s);

bool process_is_suspended(pid_t pid);
bool process_is_waiting_to_write(pid_t pid);

/* For the caller to free. NULL if there is none. */
char *process_variable(pid_t pid, const char *name);
char *process_folder(pid_t pid);
