#include "disk/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"

/* Long enough for a run that has just been killed to leave. */
#define LOCK_PATIENCE (2 * SECOND)
#define LOCK_POLL 10

void file_sync(int fd, const char *path)
{
	if (!fdatasync(fd))
		return;
	int cause = errno;

	posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
	errno = cause;
	die(STATUS_IO, "cannot sync '%s': %m", path);
}

void file_sync_folder(const char *folder)
{
	int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	/* EINVAL is from a file system that has no such operation. */
	if (fd < 0 || (fsync(fd) && errno != EINVAL))
		die(STATUS_IO, "cannot sync the folder '%s': %m", folder);
	close(fd);
}

void file_sync_parent(const char *path)
{
	char *copy = xstrdup(path);

	file_sync_folder(dirname(copy));
	free(copy);
}

static int make_folder(const char *folder, mode_t mode)
{
	struct stat st;

	if (mkdir(folder, mode) && errno != EEXIST)
		return -1;
	if (stat(folder, &st))
		return -1;
	if (!S_ISDIR(st.st_mode)) {
		errno = ENOTDIR;
		return -1;
	}
	file_sync_parent(folder);
	return 0;
}

int file_make_folders(const char *folder, mode_t mode)
{
	struct stat st;

	if (!stat(folder, &st) && S_ISDIR(st.st_mode))
		return 0;
	char *path = xstrdup(folder);
	int result = 0;

	for (char *at = path; *at && !result; at++) {
		if (*at != '/' || at == path || !at[1])
			continue;
		*at = 0;
		if (stat(path, &st))
			result = make_folder(path, mode);
		*at = '/';
	}
	free(path);
	return result ? result : make_folder(folder, mode);
}

char *file_state_folder(const char *folder)
{
	char *path = file_make_folders(folder, PRIVATE_FOLDER) ? NULL : realpath(folder, NULL);

	if (!path)
		die(errno == EACCES ? STATUS_DENIED : STATUS_IO, "cannot make the folder '%s': %m",
		    folder);
	return path;
}

void file_lock(int fd, const char *what)
{
	int64_t deadline = clock_now() + LOCK_PATIENCE;

	while (flock(fd, LOCK_EX | LOCK_NB)) {
		if (errno != EWOULDBLOCK)
			die(STATUS_IO, "cannot lock '%s': %m", what);
		if (clock_now() >= deadline)
			die(STATUS_AGAIN, "'%s' is in use by another run", what);
		clock_sleep(LOCK_POLL);
	}
}

uint64_t file_free_space(const char *path)
{
	struct statvfs fs;

	/* Where there is no answer, the write itself will tell. */
	if (statvfs(path, &fs) || !fs.f_blocks)
		return INT64_MAX;
	return (uint64_t)fs.f_bavail * fs.f_frsize;
}

bool file_disk_full(void)
{
	return errno == ENOSPC || errno == EDQUOT;
}

size_t file_check_version(struct span start, const char *kind, unsigned version, const char *path)
{
	const char *end = start.len ? memchr(start.data, '\n', start.len) : NULL;

	if (!end)
		return 0;
	struct span rest = span_between(start.data, end), word;
	uint64_t found;

	if (!span_split(&rest, ' ', &word) || !span_equal(word, SPAN("penstock")) ||
	    !span_split(&rest, ' ', &word) || !span_equal(word, span_of(kind)) ||
	    !units_parse_number(rest, &found))
		return 0;
	if (found != version)
		die(STATUS_DATA,
		    "cannot use '%s': its format is version %.*s, and this release knows version "
		    "%u; "
		    "use the release that wrote it",
		    path, SPAN_ARGS(rest), version);
	return (size_t)(end - start.data) + 1;
}

void file_add_version(struct buf *out, const char *kind, unsigned version)
{
	buf_printf(out, "penstock %s %u\n", kind, version);
}
