/* power-cut MOUNT: stops an ext4 or XFS file system at once, losing all that was not synced. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#define SHUTDOWN _IOR('X', 125, uint32_t)
#define WITHOUT_FLUSHING_THE_LOG 2

int main(int argc, char **argv)
{
	uint32_t how = WITHOUT_FLUSHING_THE_LOG;
	struct stat top, above;

	if (argc != 2)
		errx(EX_USAGE, "usage: power-cut MOUNT");

	int fd = open(argv[1], O_RDONLY | O_DIRECTORY);

	if (fd < 0 || fstat(fd, &top) < 0 || fstatat(fd, "..", &above, 0) < 0)
		err(EX_NOINPUT, "%s", argv[1]);

	/* A mistake here would stop the machine's own disk. */
	if (top.st_dev == above.st_dev || top.st_dev >> 8 != 7)
		errx(EX_USAGE, "%s is not the mount point of a loop device", argv[1]);
	if (ioctl(fd, SHUTDOWN, &how) < 0)
		err(EX_IOERR, "%s", argv[1]);
	close(fd);
	return 0;
}
