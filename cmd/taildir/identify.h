/* Which log a file holds: one that is known, a copy of one, or a new one. */
#pragma once

#include "files.h"

/* Whether the open file is still what it was when log was last read from it. */
bool identify_still_holds(struct file *f, const struct log *log);

/* Compares a file with its log, and releases the log if they differ. Returns whether they agree. */
bool identify_check(struct file *f);

/* Tells f's log what f is called now. */
void identify_note_name(struct file *f);

/* Makes f's log an orphan, which another file may take up. If wanted, one is searched for. */
void identify_release(struct file *f, bool wanted);

/* Asks for a search for the file of an orphan, among the names that no glob matches. */
void identify_want(struct log *log);

/* Does those searches, which may add strays. */
void identify_search(void);

/*
 * Tries to identify a set of files that have no log. Those that have changed and do have one must
 * have been checked first. A file that stays unknown is marked as changed when that may be over.
 */
void identify_files(const struct map *unknown);
