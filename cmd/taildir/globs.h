/* The globs of the command line, and the walk that finds their files. */
#pragma once

#include "base/buf.h"

struct header {
	struct span name, value;
};

struct glob {
	uint64_t id;
	const char *text;
	char **parts; /* of the absolute path */
	size_t part_count;
	struct regex *name; /* with --regex, stands for the last part */
	struct header *headers;
	size_t header_count;
};

/* Finds the glob with this text, or adds it. */
struct glob *globs_add(const char *text);
void globs_exclude(const char *text);

/* NULL if this run has no such glob. */
const struct glob *globs_find(uint64_t id);

/*
 * Calls found for each name that matches, if it is not excluded, and watches the folders. False if
 * one changed meanwhile, so that a file which was being renamed may have been missed.
 */
bool globs_walk(void (*found)(const char *path, const struct glob *glob));

/* Whether a glob matches path. */
bool globs_match(const char *path);

/* True also for taildir's own files. */
bool globs_excluded(const char *path);

/* Whether a new or vanished entry of this name, in any folder, could change what a walk finds. */
bool globs_concern(const char *name, bool is_folder);
