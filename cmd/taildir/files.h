/* The files on disk: which there are, what state they are in, and their descriptors. */
#pragma once

#include "base/retry.h"
#include "globs.h"
#include "ledger.h"

/* How long a file must be left alone before a lull is taken for more than a pause. */
#define QUIET SECOND

enum ripeness {
	FRESH,
	IDLE,     /* its last multi-line record can be passed on */
	FINISHED, /* so can a last line without a newline */
};

struct file {
	struct file_key {
		uint64_t device;
		struct inode inode;
	} key;
	char *path;
	const struct glob *glob; /* NULL for a stray: a file that no glob matches any more */
	bool nameless;           /* path no longer leads to it, so its descriptor must stay */
	bool deleted;
	uint64_t walk; /* the last that found it */

	struct stamp stamp;
	int64_t written, altered,
		found; /* its mtime, its ctime and when first seen, by clock_now */
	struct content content;
	struct retry retry;
	int64_t due; /* when to look at it again, changed or not, or NEVER */

	struct log *log;   /* or NULL, until it has been identified */
	uint64_t original; /* without a log: the id of the one that it seems a copy of */

	uint64_t unfinished_to; /* no newline lies between its log's sent place and here */

	/* A change resets these. */
	bool checked; /* against its log */
	bool synced;
	bool exhausted; /* all of it has been sent */
	bool held;      /* all but an unfinished line has */
	bool damaged;   /* it is an archive, and that has been reported */
	enum ripeness ripeness;

	struct family *family; /* while it waits for its turn */
	uint64_t queued_mtime;
	uint64_t goal; /* the size up to which this turn reads, or 0 before it starts */
};

enum writers {
	WRITERS_NONE,
	WRITERS_SOME,
	WRITERS_UNKNOWN,
};

/* A set of files is a map from pointers to themselves. */
static inline void set_add(struct map *set, void *item)
{
	map_put(set, MAP_KEY(item))->value = item;
}

static inline void set_remove(struct map *set, void *item)
{
	map_remove(set, MAP_KEY(item));
}

/* The set of those that have changed, or are due. Whoever attends to one takes it out. */
extern struct map files_changed;

/* Set when a name is found to be out of date. */
extern bool files_want_walk;

/* Walks the globs, and brings every file up to date. Returns whether inotify covers them all. */
bool files_walk(void);

/* Adds the file at path as a stray, unless it is known. */
void files_add_stray(const char *path);

void files_note_write(const char *path);

/* Marks those whose time has come as changed, and returns when the next one's does. */
int64_t files_wake(void);

/* With --once, a time more than a few seconds after the file was found is left to the next run. */
void file_wake_at(struct file *f, int64_t due);

const struct map *files_all(void);

/* Brings f up to date, and returns whether its content may have changed. */
bool file_refresh(struct file *f);

/* Opens it if need be, which may close another. A failure is reported, and tried again later. */
bool file_open(struct file *f);
void file_close(struct file *f);
void file_failed(struct file *f, const char *cause);

/* Reports an archive that cannot be unpacked to its end, unless it is still being written. */
void file_damaged(struct file *f, const char *cause);

/* Syncs an open file, as far as its stamp says at least; or dies. */
void file_make_durable(struct file *f);

enum writers file_writers(struct file *f);

/* Whether it can no longer be reached, by name or by descriptor. */
bool file_is_lost(const struct file *f);

/* It must have no log, and not be waiting for a turn. */
void file_forget(struct file *f);
