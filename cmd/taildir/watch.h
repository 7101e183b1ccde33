/* Hearing of changes through inotify. Until watch_open, the other calls do nothing. */
#pragma once

#include <sys/vfs.h>

#include "base/waiter.h"

void watch_open(void);

/* Whether this kernel knows of every write, as it does not on a network file system. */
bool watch_is_local(const struct statfs *fs);

/* Each walk names all that it wants watched, and then calls watch_sweep to drop the rest. */
void watch_folder(const char *path, bool for_writes);
void watch_link(const char *path);

/* Returns whether inotify covers all that was named. If not, only polling will do. */
bool watch_sweep(void);

void watch_wait(struct waiter *w);

/* Calls written for each file that was. Returns whether names have changed, or events were lost. */
bool watch_read(void (*written)(const char *path));
