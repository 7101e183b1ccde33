/* The command line. Fixed before any thread starts. */
#pragma once

#include "encoder.h"
#include "store.h"

struct settings {
	const char *dest, *prefix, *suffix;
	const char *in_use_prefix, *in_use_suffix;
	struct encoding encoding;
	int64_t round;

	/* 0 turns each of these off. */
	uint64_t roll_size, roll_count, max_staged;
	int64_t roll_interval, idle, live;

	const char *state;
	bool adopt;
	int64_t give_up;

	const char *command; /* run for each published file */
	const char *marker;  /* this writer's name in bucket markers */
	int64_t grace;
	uint64_t writers;

	struct store_options store;
};

extern struct settings settings;

/* The first call of main. Returns the input files. */
struct cli_list settings_parse(int argc, char **argv);
