/* rejects: lists the rejects under a folder, or sends them again. */
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/queue.h"
#include "base/stats.h"
#include "disk/file.h"
#include "flow/cutter.h"
#include "flow/rejects.h"
#include "flow/source.h"
#include "spool.h"

/* A file that is being sent again is first moved to a name that nothing appends to. */
#define SENDING ".sending"

struct resend {
	struct source *source;
	bool resends;
	struct waiter waiter;
	struct record record;
	struct buf out;
};

static void send_lines(struct resend *r, struct span lines)
{
	struct mark mark = { 0 };
	size_t first = 0;
	struct span name, value;

	for (struct span line; span_split(&lines, '\n', &line); mark.records++, first = 0) {
		record_parse(&r->record, line);
		if (r->resends) {
			record_remove(&r->record, SPAN(REJECTS_HEADER));
			if (!record_next_header(&r->record, &first, &name, &value))
				record_strip(&r->record);
		}
		record_write(&r->record, &r->out);
	}
	stats->in += mark.records;
	source_send(r->source, &r->out, &mark);
	for (source_pump(r->source); !source_has_room(r->source); source_pump(r->source)) {
		source_watch(r->source, &r->waiter);
		waiter_wait(&r->waiter);
	}
}

/* Whether all of it was sent. A line that is still too long goes to the rejects again. */
static bool send_file(struct resend *r, int fd, const char *path)
{
	struct cutter cutter = { 0 };
	struct span lines;
	uint64_t offset = 0;
	ssize_t n = 1;

	while (n && !source_stopped(r->source)) {
		n = io_read_at(fd, cutter_input(&cutter), BATCH_SIZE, offset);
		if (n < 0)
			die(STATUS_IO, "cannot read '%s': %m", path);
		offset += (size_t)n;
		if (!n)
			cutter_finish(&cutter);
		if (cutter_take(&cutter, &lines))
			send_lines(r, lines);
	}
	cutter_free(&cutter);
	source_drain(r->source);
	return !n && source_idle(r->source);
}

static bool handle_file(struct resend *r, const char *found)
{
	char *path = r->resends && !text_ends(found, SENDING)
	                     ? xprintf("%s.%016" PRIx64 SENDING, found, random_id())
	                     : xstrdup(found);
	int fd = open(found, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		die(STATUS_NO_INPUT, "cannot read '%s': %m", found);
	if (r->resends &&
	    (flock(fd, LOCK_EX) < 0 || rename(found, path) < 0 || flock(fd, LOCK_UN) < 0))
		die(STATUS_IO, "cannot take '%s': %m", found);

	bool whole = send_file(r, fd, path);

	/* Only a receipt says that they have arrived; a look with less or head deletes nothing. */
	if (whole && r->resends && source_foreign(r->source))
		diag_note("the reader gives no receipts, so '%s' stays", path);
	else if (whole && r->resends && unlink(path) < 0)
		die(STATUS_IO, "cannot remove '%s': %m", path);
	close(fd);
	free(path);
	return whole;
}

int run_rejects(const struct options *o)
{
	struct resend r = { .source = source_open(), .resends = o->resend };
	char *roots[] = { (char *)o->dir, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	struct queue paths = QUEUE_OF(char *);
	bool whole = true;

	if (!walk)
		die(STATUS_SYSTEM, "cannot look through '%s': %m", o->dir);
	for (const FTSENT *e; (e = fts_read(walk));) {
		bool failed =
			e->fts_info == FTS_DNR || e->fts_info == FTS_ERR || e->fts_info == FTS_NS;

		if (failed && (e->fts_errno != ENOENT || e->fts_level == FTS_ROOTLEVEL))
			die(STATUS_NO_INPUT, "cannot read '%s': %s", e->fts_path,
			    strerror(e->fts_errno));
		if (e->fts_info == FTS_F &&
		    (text_ends(e->fts_name, REJECTS_SUFFIX) ||
		     (strstr(e->fts_name, REJECTS_SUFFIX) && text_ends(e->fts_name, SENDING))))
			queue_push(&paths, &(char *){ xstrdup(e->fts_path) });
	}
	fts_close(walk);
	source_begin(r.source, &(struct source_options){ 0 });
	source_ending(r.source);
	for (char *path; queue_pop(&paths, &path); free(path))
		whole = whole && handle_file(&r, path);
	queue_free(&paths);
	waiter_free(&r.waiter);
	record_free(&r.record);
	buf_free(&r.out);

	int status = source_close(r.source);

	return whole ? status : STATUS_AGAIN;
}
