/* What the names of files say about rotation. */
#pragma once

#include "base/buf.h"

const char *name_base(const char *path);

/* The path, or the file name, without .gz or .zst. */
struct span name_unpacked(const char *path);
struct span name_plain(const char *path);

/* The same without its last extension too: "app" for app.log, "app.log" for app.log.1. */
struct span name_stem(const char *path);

/* The path without what rotation adds to its end: the same for app.log and app.log.2.gz. */
struct span name_family(const char *path);

/* Whether that leaves anything out. */
bool name_looks_rotated(const char *path);

/* Whether rotation may add this byte, and more, to a name. */
bool name_is_joint(char byte);

/* Whether path's file name is start, a joint and more. */
bool name_extends(const char *path, struct span start);

/* Of two files that are equally old, whose name says that it comes first. As strcmp. */
int name_order(const char *a, const char *b);
