#include "flow/rejects.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/retry.h"
#include "base/stats.h"
#include "disk/file.h"
#include "disk/home.h"

static char *folder;
static char *path;

/* Open only from an addition to the next sync, so that the operator can move the file away. */
static int fd = -1;

static void append(struct span bytes)
{
	struct retry retry = { 0 };

	while (bytes.len) {
		ssize_t n = write(fd, bytes.data, bytes.len);

		if (n >= 0) {
			bytes = span_skip(bytes, (size_t)n);
		} else if (file_disk_full()) {
			retry_failed(&retry, "cannot add to '%s': %m", path);
			retry_sleep(&retry);
		} else if (errno != EINTR) {
			die(STATUS_IO, "cannot add to '%s': %m", path);
		}
	}
	retry_succeeded(&retry);
}

static void open_file(void)
{
	struct retry retry = { 0 };

	if (!path) {
		folder = folder ? folder : home_default();
		path = xprintf("%s/%s" REJECTS_SUFFIX, folder, diag_program);
		diag_note("records that cannot be passed on are kept in '%s'", path);
	}
	while ((fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, PRIVATE_FILE)) < 0) {
		if (!file_disk_full())
			die(STATUS_IO, "cannot open '%s': %m", path);
		retry_failed(&retry, "cannot open '%s': %m", path);
		retry_sleep(&retry);
	}
	retry_succeeded(&retry);
}

/* As by "spool rejects --resend", which will delete it. */
static bool was_moved(void)
{
	struct stat ours, named;

	return fstat(fd, &ours) == 0 && (stat(path, &named) < 0 || named.st_ino != ours.st_ino);
}

/* Other programs of the same name share the file, and one may have died in the middle of a line. */
static void start_line(void)
{
	char last;

	do {
		if (fd < 0)
			open_file();
		if (TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
			die(STATUS_IO, "cannot lock '%s': %m", path);
		if (was_moved())
			rejects_sync();
	} while (fd < 0);

	off_t end = lseek(fd, 0, SEEK_END);

	if (end > 0 && pread(fd, &last, 1, end - 1) == 1 && last != '\n')
		append(SPAN("\n"));
}

void rejects_set_home(const char *home)
{
	rejects_sync();
	free(folder);
	free(path);
	folder = home ? xstrdup(home) : NULL;
	path = NULL;
}

void rejects_begin(struct record *start, const char *reason)
{
	struct buf line = { 0 };

	record_set(start, SPAN(REJECTS_HEADER), span_of(reason));
	record_write(start, &line);
	start_line();
	append((struct span){ line.data, line.len - 1 });
	buf_free(&line);
	stats->rejected++;
}

void rejects_continue(struct span piece)
{
	if (fd < 0)
		open_file();
	append(piece);
	if (piece.len && piece.data[piece.len - 1] == '\n')
		flock(fd, LOCK_UN);
}

void rejects_add(struct record *rec, const char *reason)
{
	rejects_begin(rec, reason);
	rejects_continue(SPAN("\n"));
}

void rejects_sync(void)
{
	if (fd < 0)
		return;
	file_sync(fd, path);
	file_sync_folder(folder);
	io_close(&fd);
}
