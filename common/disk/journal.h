/*
 * A small durable table from keys to values, for cursors, positions and a sink's state. A commit is
 * atomic, costs one sync and time in proportion to what changed, and uses space that is reserved
 * already, so that a full disk can be drained. It is for one thread, or for use under a lock.
 */
#pragma once

#include "base/map.h"

struct journal;

/*
 * Opens or creates path, with a spare copy at path.copy, and locks it as file_lock does. kind and
 * version describe what the caller stores. Damage is reported and kept aside, and the newest whole
 * state is used. Dies on any other trouble.
 */
struct journal *journal_open(const char *path, const char *kind, unsigned version);

/* The same, but NULL at once if another process has it open. */
struct journal *journal_try_open(const char *path, const char *kind, unsigned version);

/* Reads a journal that may be in use, changing nothing. NULL if there is none. */
struct journal *journal_peek(const char *path, const char *kind, unsigned version);

/* Whether commits may have been lost to damage that the spare copy could not make good. */
bool journal_damaged(const struct journal *j);

/* Each value is a struct span *, lasting until its key changes. Uncommitted changes show. */
const struct map *journal_entries(const struct journal *j);
bool journal_get(const struct journal *j, struct span key, struct span *value);

void journal_put(struct journal *j, struct span key, struct span value);
void journal_remove(struct journal *j, struct span key);

/* Makes the changes durable, or dies. Free if there are none. Waits if it must grow and cannot. */
void journal_commit(struct journal *j);

/* From now on such a wait, in any journal, ends the process after this long. 0 is for ever. */
void journal_limit_waits(int64_t duration);

/* Does not commit. */
void journal_close(struct journal *j);
