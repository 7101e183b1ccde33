/*
 * The logs that are known, and the position file that stores them. A log is one run of content and
 * one stream of marks, whichever file holds it at the moment.
 */
#pragma once

#include "alike.h"
#include "base/map.h"
#include "print.h"

/* The time of birth tells a file from an earlier one with its number. Devices get renumbered. */
struct inode {
	uint64_t number, birth;
};

struct stamp {
	uint64_t size, mtime; /* in nanoseconds */
};

struct log {
	uint64_t id;
	struct print print;
	struct place acked;
	bool receipted;        /* a receipt brought it there */
	struct inode inode;    /* of its latest file */
	struct stamp unpacked; /* of that file, if it is an archive that has been delivered whole */
	char *path;            /* the latest name under which it was followed */
	char *origin;          /* the first */
	uint64_t group;        /* the id of the glob that matched */
	int64_t lost;          /* when it was given up, by clock_wall, or 0 */

	/* The rest is not stored. */
	struct place sent;
	uint64_t last_seq;
	bool agreed;       /* the next stage is known not to be ahead of sent */
	bool shadowed;     /* a file has been taken for a copy of it */
	struct file *file; /* or NULL: it is an orphan */
	bool followed;     /* a glob matches that file */
	struct alike_entry alike[ALIKE_ENTRIES];
};

void ledger_open(const char *path);
void ledger_close(void);

/* Whether this is the first run, and its first commit is yet to come. */
bool ledger_is_new(void);

/* Whether a receipt has ever moved a position. */
bool ledger_receipted(void);

/* Each value is a struct log *. */
const struct map *ledger_logs(void);
struct log *ledger_find(uint64_t id);
struct log *ledger_by_inode(struct inode inode);

struct log *ledger_add(const struct print *print, const char *path);
void ledger_remove(struct log *log);
void ledger_set_inode(struct log *log, struct inode inode);
void ledger_set_path(struct log *log, const char *path, uint64_t group);
void ledger_set_key(struct log *log, uint64_t key);
void ledger_set_followed(struct log *log, bool followed);
void ledger_renumber(struct log *log);
void ledger_acknowledge(struct log *log, struct place place, bool by_receipt);

/* Says that a stored field has changed. */
void ledger_touch(struct log *log);

/* When changes should next be committed, by clock_now: at once if a log has a new id, or NEVER. */
int64_t ledger_due(void);
void ledger_commit(void);
