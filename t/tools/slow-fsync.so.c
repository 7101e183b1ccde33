/* Under LD_PRELOAD, every sync takes 5 ms longer, as on a disk with no write cache. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slowly(long call, int fd)
{
	const struct timespec delay = { .tv_nsec = 5000000 };

	nanosleep(&delay, NULL);
	return (int)syscall(call, fd);
}

int fsync(int fd)
{
	return slowly(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
	return slowly(SYS_fdatasync, fildes);
}

int syncfs(int fd)
{
	return slowly(SYS_syncfs, fd);
}
