/* One output of fanout: a shell command or standard output, and how far it has got. */
#pragma once

#include <sys/types.h>

#include "flow/outlet.h"

#define BRANCH_STDOUT "-"

enum branch_role {
	BRANCH_REQUIRED, /* every receipt waits for it, and its death ends the run */
	BRANCH_OPTIONAL, /* nothing waits for it */
	BRANCH_MEMBER,   /* of a failover or balancing group: another can take its batches */
};

struct branch {
	const char *command;
	char *name; /* says which branch it is, in messages and in the name of its home */
	enum branch_role role;
	struct buf lines; /* being gathered for branch_send */
	uint32_t records; /* in them */

	/* The rest is kept by the functions below. */
	struct outlet *out; /* NULL once it has ended */
	bool marked;        /* it is asked for receipts; otherwise what is sent counts as settled */
	uint64_t sent, settled;
	enum notice_kind word; /* how it settled its last batch */
	bool foreign;
	bool stalled; /* it let the timeout pass, and has yet to catch up */

	pid_t pid; /* 0 for standard output */
	int fd;
	size_t unread; /* in its pipe, when last looked at */
	char *home;
	int64_t progress_at;
	uint64_t queued;     /* bytes sent since all had been written */
	uint64_t first_data; /* the first batch that held any, or 0 */
	bool abandoned, cut_short;
};

/* A command's own output goes to command_out. */
void branch_start(struct branch *b, int command_out);

/* Call for each new head. home is the head's, or NULL. */
void branch_begin(struct branch *b, bool head_marked, const char *home);

/*
 * Sends the gathered lines as batch number b->sent. like is the mark that they came with. False if
 * an optional branch is too far behind or has ended, in which case they are thrown away.
 */
bool branch_send(struct branch *b, const struct mark *like);

/* Writes, and takes what came back. False if the branch has just been found dead. */
bool branch_pump(struct branch *b);

/* When the branch will count as stalled, or NEVER. With a timeout of 0 none does. */
int64_t branch_deadline(const struct branch *b, int64_t timeout);

/* Sets or clears stalled. */
void branch_check_progress(struct branch *b, int64_t timeout);

static inline bool branch_busy(const struct branch *b)
{
	return b->out && (b->settled < b->sent || !outlet_has_room(b->out));
}

/* Ends its input; unless clean, as a writer that died would. A stalled branch is killed. */
void branch_close(struct branch *b, bool clean);

/* Waits for the command, reports a failure, frees b's parts, and returns what fanout should exit
 * with. */
int branch_finish(struct branch *b);
