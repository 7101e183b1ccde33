/* Many local files and folders to be made durable together. Zeroed, a set is empty. */
#pragma once

#include "base/map.h"

struct syncset {
	struct map items;
};

/* fd is the open file, or -1. Something that no longer exists is passed over. */
void syncset_add_file(struct syncset *set, const char *path, int fd);

/* The folders that hold path, from its own up to the one that its first top_len bytes name. */
void syncset_add_parents(struct syncset *set, const char *path, size_t top_len);

/* Syncs all, or dies, and empties the set. */
void syncset_run(struct syncset *set);
