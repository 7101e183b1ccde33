#include "flow/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"
#include "base/progress.h"
#include "base/stats.h"
#include "disk/archive.h"
#include "flow/misfit.h"

static bool is_stdin(const char *name)
{
	return !strcmp(name, "-");
}

static void check_files(struct feed *f)
{
	f->only_files = true;
	for (size_t i = 0; i < f->rest.count; i++) {
		const char *name = f->rest.items[i];
		struct stat st;

		if (is_stdin(name) ? fstat(STDIN_FILENO, &st) < 0
		                   : stat(name, &st) < 0 || eaccess(name, R_OK) < 0)
			die(STATUS_NO_INPUT, "cannot read '%s': %m", name);
		if (S_ISDIR(st.st_mode))
			die(STATUS_NO_INPUT, "cannot read '%s': it is a folder", name);
		f->only_files &= S_ISREG(st.st_mode);
		f->total += (uint64_t)st.st_size;
	}
}

static void close_file(struct feed *f)
{
	if (f->fd < 0)
		return;
	f->finished += (uint64_t)f->link.identity.st_size;
	if (f->archive)
		archive_close(f->archive);
	f->archive = NULL;
	link_close(&f->link);
	f->link.pipe = -1;
	if (f->fd != STDIN_FILENO)
		close(f->fd);
	f->fd = -1;
}

void feed_close(struct feed *f)
{
	close_file(f);
	if (f->only_files)
		progress_end();
}

void feed_advance(struct feed *f)
{
	if (!f->rest.count) {
		feed_close(f);
		return;
	}
	close_file(f);

	const char *name = cli_shift(&f->rest, "FILE");

	f->name = is_stdin(name) ? "standard input" : name;
	f->fd = is_stdin(name) ? STDIN_FILENO : open(name, O_RDONLY | O_CLOEXEC);
	if (f->fd < 0)
		die(STATUS_NO_INPUT, "cannot read '%s': %m", name);
	f->hung_up = false;
	f->unread = true;
	link_open(&f->link, f->fd, false);
	if (f->link.pipe < 0 && archive_is_packed(name))
		f->archive = archive_open(f->fd, name);
	stats->input.pipe = f->link.pipe < 0 ? 0 : f->link.identity.st_ino;
	stats->input.state = f->link.pipe < 0 ? JOINT_FOREIGN : JOINT_UNMET;
}

void feed_open(struct feed *f, struct cli_list files)
{
	static const char *only_stdin[] = { "-" };

	*f = (struct feed){ .fd = -1, .rest = files };
	if (!files.count)
		f->rest = (struct cli_list){ only_stdin, 1 };
	check_files(f);
	feed_advance(f);
}

size_t feed_ready(struct feed *f)
{
	if (f->fd < 0)
		return 0;
	if (f->link.pipe < 0)
		return S_ISREG(f->link.identity.st_mode) || poll_now(f->fd, POLLIN) ? BATCH_SIZE
		                                                                    : 0;

	short events = poll_now(f->fd, POLLIN);

	f->hung_up = events & POLLHUP;
	return events & POLLIN ? io_unread(f->fd) : 0;
}

ssize_t feed_read(struct feed *f, struct buf *out, size_t len)
{
	ssize_t n;

	if (f->archive) {
		n = archive_read(f->archive, out, len);
		if (n < 0)
			diag_warn("cannot unpack '%s': %s", f->name, archive_error(f->archive));
	} else {
		n = TEMP_FAILURE_RETRY(read(f->fd, buf_room(out, len), len));
		if (n < 0)
			diag_warn("cannot read '%s': %m", f->name);
		else
			out->len += (size_t)n;
	}
	/* A Penstock stage has looked at its own input. */
	if (n > 0 && f->unread && !f->link.met)
		misfit_check(f->name, span_skip(buf_span(out), out->len - (size_t)n));
	f->unread = false;
	stats->bytes_in += n > 0 ? (size_t)n : 0;
	if (f->only_files)
		progress_show(f->finished + (uint64_t)lseek(f->fd, 0, SEEK_CUR), f->total);
	return n;
}

bool feed_finite(const struct feed *f)
{
	return f->fd < 0 || f->only_files || (f->hung_up && !f->rest.count);
}

void feed_pace(struct feed *f, size_t bytes, bool emptied)
{
	f->gathered += bytes;
	if (!emptied)
		return;
	f->next_read = pace_next(&f->pace, clock_now(), f->gathered, f->link.capacity);
	f->gathered = 0;
}

bool feed_resting(struct feed *f)
{
	if (f->next_read && (f->hung_up || clock_now() >= f->next_read))
		f->next_read = 0;
	return f->next_read;
}

void feed_watch(const struct feed *f, struct waiter *w, bool for_bytes)
{
	if (f->fd < 0)
		return;
	link_watch(&f->link, w);
	if (for_bytes && f->next_read)
		waiter_until(w, f->next_read);
	if (for_bytes && !f->next_read)
		waiter_add(w, f->fd, POLLIN);
	else if (!f->hung_up)
		waiter_add(w, f->link.pipe, 0);
}
