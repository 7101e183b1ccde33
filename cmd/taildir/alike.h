/*
 * An index of logs by their first line. Thousands may share one, as CSV files do, so those that a
 * glob follows are indexed by name as well.
 */
#pragma once

#include "base/queue.h"

struct log;

/* A log's place in one list of the index. */
struct alike_entry {
	struct log *log; /* or NULL, if it is in none */
	uint64_t list;
	struct alike_entry *next, *previous;
};

#define ALIKE_ENTRIES 3

/* Call it for a new log, and when its key, its path or whether it is followed has changed. */
void alike_update(struct log *log);

void alike_remove(struct log *log);

/*
 * These give logs that have the key, as a queue of struct log * for the caller to free. The related
 * ones are those that are not followed, and those whose stem begins the name in path.
 */
struct queue alike_all(uint64_t key);
struct queue alike_related(uint64_t key, const char *path);
