/* The command line of spool, and its commands. Each returns the exit status. */
#pragma once

#include "base/cli.h"
#include "base/clock.h"

struct options {
	const char *dir;
	struct cli_list files;
	struct cli_list cursors;
	uint64_t max_size;
	int64_t retain;
	bool once, consume, partial, resend;
	const char *since, *until, *name;
};

/* The one --cursor that was given, or the default. */
const char *options_cursor(const struct options *o);

/* Reads a --since or --until, which may be NULL. */
int64_t options_time(const char *text, int64_t otherwise);

/* Dies if records from since on have been deleted, unless --partial or no --since was given. */
void options_check_since(const struct options *o, int64_t since, const char *dir);

int run_stage(const struct options *o);
int run_put(const struct options *o);
int run_get(const struct options *o);

int run_cat(const struct options *o);
int run_replay(const struct options *o);

int run_stat(const struct options *o);
int run_verify(const struct options *o);
int run_rewind(const struct options *o);
int run_remove(const struct options *o);

int run_rejects(const struct options *o);
