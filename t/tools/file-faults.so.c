/*
 * Under LD_PRELOAD, spoils the Nth operation that changes or syncs a file.
 *
 *	FAULT_PROGRAM	the program to act on; others are left alone
 *	FAULT_AT	N
 *	FAULT		crash or hang (before it), EIO, ENOSPC, or short (ENOSPC in mid-write)
 *	FAULT_COUNT	how many operations in a row fail (1)
 *	FAULT_LOG	a file that is made when the Nth is reached, and names it
 */
#undef _FILE_OFFSET_BITS
#undef _FORTIFY_SOURCE

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static const char *fault = "";
static long first, count = 1;
static atomic_long operations;

__attribute__((constructor)) static void configure(void)
{
	const char *program = getenv("FAULT_PROGRAM");
	const char *kind = getenv("FAULT");
	const char *at = getenv("FAULT_AT");
	const char *run = getenv("FAULT_COUNT");

	if (!program || !kind || !at || strcmp(program, program_invocation_short_name) != 0)
		return;
	fault = kind;
	first = strtol(at, NULL, 10);
	if (run)
		count = strtol(run, NULL, 10);
}

static bool fails(const char *name)
{
	/* A sanitizer makes folders before configure has run. */
	long number = first ? ++operations : -1;

	if (number < first || number - first >= count)
		return false;

	const char *log = number == first ? getenv("FAULT_LOG") : NULL;
	FILE *out = log ? fopen(log, "we") : NULL;

	if (out) {
		fprintf(out, "%s\n", name);
		fclose(out);
	}
	if (!strcmp(fault, "crash"))
		kill(getpid(), SIGKILL);
	while (!strcmp(fault, "hang"))
		pause();
	errno = strcmp(fault, "EIO") ? ENOSPC : EIO;
	return true;
}

static bool write_fails(int fd)
{
	struct stat st;

	return first && fd > STDERR_FILENO && fstat(fd, &st) == 0 && S_ISREG(st.st_mode) &&
	       fails("write");
}

ssize_t write(int fd, const void *buf, size_t n)
{
	if (!write_fails(fd))
		return REAL(write)(fd, buf, n);
	if (!strcmp(fault, "short") && REAL(write)(fd, buf, n / 2) >= 0)
		errno = ENOSPC;
	return -1;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
	if (!write_fails(fd))
		return REAL(pwrite64)(fd, buf, n, offset);
	if (!strcmp(fault, "short") && REAL(pwrite64)(fd, buf, n / 2, offset) >= 0)
		errno = ENOSPC;
	return -1;
}

int open64(const char *file, int oflag, ...)
{
	bool creates = (oflag & O_CREAT) || (oflag & O_TMPFILE) == O_TMPFILE;
	va_list args;

	va_start(args, oflag);

	mode_t mode = creates ? va_arg(args, mode_t) : 0;

	va_end(args);
	return creates && fails("open") ? -1 : REAL(open64)(file, oflag, mode);
}

#define SPOIL(name, parameters, arguments)                                                         \
	int name parameters                                                                        \
	{                                                                                          \
		return fails(#name) ? -1 : REAL(name) arguments;                                   \
	}

SPOIL(fsync, (int fd), (fd))
SPOIL(fdatasync, (int fildes), (fildes))
SPOIL(syncfs, (int fd), (fd))
SPOIL(mkdir, (const char *path, mode_t mode), (path, mode))
SPOIL(rename, (const char *old, const char *new), (old, new))
SPOIL(unlink, (const char *name), (name))
SPOIL(unlinkat, (int fd, const char *name, int flag), (fd, name, flag))
SPOIL(ftruncate64, (int fd, off64_t length), (fd, length))
SPOIL(fallocate64, (int fd, int mode, off64_t offset, off64_t len), (fd, mode, offset, len))
