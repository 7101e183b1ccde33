/* Where the very first run starts in the files that it finds: --import and --from-end. */
#pragma once

#include "files.h"

/* Reads Flume's position file, or dies. */
void first_import(const char *path);

/* Whether a new log may start anywhere but at 0. */
bool first_has_say(void);

/* Sets the position of an open file's new log. */
void first_place(struct file *f);

/* Reports the imported entries that were of no use. */
void first_finish(void);
