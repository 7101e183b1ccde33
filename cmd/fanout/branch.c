#include "branch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/child.h"
#include "base/io.h"
#include "base/stop.h"
#include "base/units.h"
#include "disk/file.h"
#include "disk/home.h"

/* How far an optional branch may fall behind. */
#define OPTIONAL_BACKLOG (16 * MIB)

void branch_start(struct branch *b, int command_out)
{
	int ends[2] = { -1, STDOUT_FILENO };

	if (strcmp(b->command, BRANCH_STDOUT) != 0 && pipe2(ends, O_CLOEXEC) < 0)
		die(STATUS_SYSTEM, "cannot make a pipe: %m");
	b->fd = ends[1];
	b->out = outlet_open(b->fd);
	b->word = NOTICE_UNSEEN;
	if (ends[0] < 0)
		return;
	/* One that may have to be killed gets a process group, so that all its stages can be. */
	b->pid = child_start((const char *[]){ "/bin/sh", "-c", b->command, NULL }, ends[0],
	                     command_out, b->role != BRANCH_REQUIRED);
	if (b->pid < 0)
		die(STATUS_SYSTEM, "cannot start branch %s: %m", b->name);
	close(ends[0]);
}

void branch_begin(struct branch *b, bool head_marked, const char *home)
{
	if (!b->out)
		return;
	free(b->home);
	b->home = home ? xprintf("%s/" HOME_BRANCH "%s", home, b->name) : NULL;
	if (b->home && file_make_folders(b->home, PRIVATE_FOLDER) < 0)
		die(STATUS_IO, "cannot make '%s': %m", b->home);
	b->marked = head_marked || b->role != BRANCH_REQUIRED;
	outlet_end(b->out);
	if (b->marked)
		outlet_begin(b->out, b->home);
}

bool branch_send(struct branch *b, const struct mark *like)
{
	bool resendable = like->stream || (like->flags & MARK_RESENDABLE);
	struct mark mark = {
		.seq = b->sent + 1,
		.arrival = like->arrival,
		.records = b->records,
		.flags = resendable || b->role != BRANCH_REQUIRED ? MARK_RESENDABLE : 0,
	};

	b->records = 0;
	if (b->out && outlet_has_room(b->out))
		b->queued = 0;
	if (b->role == BRANCH_OPTIONAL && (!b->out || b->queued > OPTIONAL_BACKLOG)) {
		b->lines.len = 0;
		return false;
	}
	if (!branch_busy(b))
		b->progress_at = clock_now();
	if (b->lines.len && !b->first_data)
		b->first_data = mark.seq;
	/* By what it holds in memory, which for a small batch is far more than its length. */
	b->queued += (b->lines.len ? b->lines.cap : 0) + KIB;
	b->sent = mark.seq;
	if (!b->marked)
		b->settled = b->sent;
	outlet_send(b->out, &b->lines, &mark);
	/* A member is judged by how soon it answers. */
	if (b->role == BRANCH_MEMBER)
		outlet_hurry(b->out);
	return true;
}

bool branch_pump(struct branch *b)
{
	if (!b->out)
		return true;
	/* What a foreign reader has settled trails far behind, so its reading is the sign of life.
	 */
	bool watched = b->foreign && b->role != BRANCH_REQUIRED;

	if (watched && io_unread(b->fd) < b->unread)
		b->progress_at = clock_now();
	outlet_pump(b->out);
	b->unread = b->role != BRANCH_REQUIRED ? io_unread(b->fd) : 0;
	for (struct notice n; outlet_notice(b->out, &n);) {
		if (n.kind == NOTICE_STOP && b->role != BRANCH_OPTIONAL)
			stop_request();
		if (n.kind > NOTICE_UNSEEN)
			continue;
		b->word = n.kind;
		b->foreign |= n.kind == NOTICE_TAKEN;
		if (n.seq > b->settled) {
			b->settled = n.seq;
			b->progress_at = clock_now();
		}
	}
	if (!outlet_gone(b->out))
		return true;
	b->foreign = outlet_foreign(b->out);
	b->stalled = false;
	branch_close(b, false);
	b->cut_short = true;
	return false;
}

int64_t branch_deadline(const struct branch *b, int64_t timeout)
{
	return timeout && branch_busy(b) && !b->stalled ? b->progress_at + timeout : NEVER;
}

void branch_check_progress(struct branch *b, int64_t timeout)
{
	if (!branch_busy(b)) {
		if (b->stalled && b->out)
			diag_note("branch %s has caught up", b->name);
		b->stalled = false;
	} else if (clock_now() >= branch_deadline(b, timeout)) {
		diag_warn("branch %s has acknowledged nothing for %s", b->name,
		          units_duration(timeout).text);
		b->stalled = true;
	}
}

void branch_close(struct branch *b, bool clean)
{
	if (!b->out)
		return;
	b->abandoned = b->role != BRANCH_REQUIRED && branch_busy(b) && !outlet_gone(b->out);
	if (b->abandoned && b->pid)
		kill(-b->pid, SIGKILL);
	clean &= !b->abandoned;
	if (clean)
		outlet_end(b->out);
	b->cut_short = !outlet_close(b->out, clean) && clean;
	b->out = NULL;
}

/* Whether a group's member that failed may have left something undone that no other has. */
static bool left_a_debt(const struct branch *b)
{
	if (b->home && home_owed(b->home).files)
		return true;
	return b->first_data && b->settled >= b->first_data && (b->foreign || !b->abandoned);
}

int branch_finish(struct branch *b)
{
	int outcome = 0;

	if (b->pid)
		child_ended(b->pid, true, &outcome);

	int status = child_status(outcome);

	if (b->abandoned)
		diag_warn("branch %s was given up before it had caught up", b->name);
	else if (status)
		diag_warn("branch %s %s", b->name, child_story(outcome));
	else if (b->cut_short)
		diag_warn("branch %s ended before its input did", b->name);
	if (b->abandoned || (!status && b->cut_short))
		status = STATUS_AGAIN;
	if (b->role == BRANCH_OPTIONAL || (b->role == BRANCH_MEMBER && !left_a_debt(b)))
		status = STATUS_OK;
	free(b->name);
	free(b->home);
	buf_free(&b->lines);
	return status;
}
