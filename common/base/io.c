#include "base/io.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* A negative offset means the descriptor's own. */
static int write_whole(int fd, struct span rest, off_t offset)
{
	while (rest.len) {
		ssize_t n = offset < 0 ? write(fd, rest.data, rest.len)
		                       : pwrite(fd, rest.data, rest.len, offset);

		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0)
			return -1;
		rest = span_skip(rest, (size_t)n);
		if (offset >= 0)
			offset += n;
	}
	return 0;
}

int io_write(int fd, const void *data, size_t len)
{
	return write_whole(fd, (struct span){ data, len }, -1);
}

int io_write_at(int fd, const void *data, size_t len, uint64_t offset)
{
	return write_whole(fd, (struct span){ data, len }, (off_t)offset);
}

ssize_t io_read_at(int fd, struct buf *out, size_t len, uint64_t offset)
{
	char *room = buf_room(out, len);
	size_t got = 0;

	while (got < len) {
		ssize_t n =
			TEMP_FAILURE_RETRY(pread(fd, room + got, len - got, (off_t)(offset + got)));

		if (n < 0)
			return -1;
		if (n == 0)
			break;
		got += (size_t)n;
	}
	out->len += got;
	return (ssize_t)got;
}

int io_read_file(const char *path, struct buf *out, size_t limit)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t start = out->len;
	ssize_t n = -1;

	while (fd >= 0 && (n = TEMP_FAILURE_RETRY(read(fd, buf_room(out, 16384), 16384))) > 0) {
		out->len += (size_t)n;
		if (out->len - start > limit) {
			errno = EFBIG;
			break;
		}
	}
	io_close(&fd);
	return n == 0 ? 0 : -1;
}

size_t io_unread(int fd)
{
	int count = 0;

	return ioctl(fd, FIONREAD, &count) == 0 && count > 0 ? (size_t)count : 0;
}

void io_close(int *fd)
{
	int cause = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = cause;
}

void io_finish_stdout(void)
{
	if (fflush(stdout) || ferror(stdout))
		die(STATUS_IO, "cannot write to standard output: %m");
}
