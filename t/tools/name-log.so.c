/*
 * Under LD_PRELOAD, logs the names that are made and the folders that are synced, for forget-names.
 * Real file systems commit other names along with a sync, which would hide one that is missing.
 *
 *	NAME_LOG	the file to append to
 *	SKIP_SYNC	a glob: syncs of the paths that match it are left out
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static void note(const char *what, const char *path, const char *other)
{
	const char *log = getenv("NAME_LOG");
	int cause = errno;
	FILE *out = log ? fopen(log, "ae") : NULL;

	if (out) {
		fprintf(out, "%s\t%s\t%s\n", what, path, other);
		fclose(out);
	}
	errno = cause;
}

int open64(const char *file, int oflag, ...)
{
	va_list args;

	va_start(args, oflag);

	mode_t mode = oflag & O_CREAT ? va_arg(args, mode_t) : 0;

	va_end(args);
	if ((oflag & O_CREAT) && access(file, F_OK) < 0)
		note("made", file, "");
	return REAL(open64)(file, oflag, mode);
}

int mkdir(const char *path, mode_t mode)
{
	if (access(path, F_OK) < 0)
		note("made", path, "");
	return REAL(mkdir)(path, mode);
}

int rename(const char *old, const char *new)
{
	note("moved", new, old);
	return REAL(rename)(old, new);
}

static int sync_logged(int fd, int (*real)(int))
{
	const char *skipped = getenv("SKIP_SYNC");
	char link[32], path[PATH_MAX] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) > 0 && skipped && !fnmatch(skipped, path, 0))
		return 0;

	int result = real(fd);

	if (!result)
		note("synced", path, "");
	return result;
}

int fsync(int fd)
{
	return sync_logged(fd, REAL(fsync));
}

int fdatasync(int fildes)
{
	return sync_logged(fildes, REAL(fdatasync));
}
