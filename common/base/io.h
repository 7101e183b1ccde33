/* Whole reads and writes. Short counts and EINTR are handled here; -1 leaves the cause in errno. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

int io_write(int fd, const void *data, size_t len);
int io_write_at(int fd, const void *data, size_t len, uint64_t offset);

/* Appends up to len bytes to out, fewer only at the end of the file, and returns how many. */
ssize_t io_read_at(int fd, struct buf *out, size_t len, uint64_t offset);

/* Appends a whole file, which may be a pipe, to out. One of over limit bytes fails with EFBIG. */
int io_read_file(const char *path, struct buf *out, size_t limit);

/* How many bytes lie unread in a pipe, seen from either end. */
size_t io_unread(int fd);

/* Closes *fd unless it is -1, and makes it -1. Keeps errno. */
void io_close(int *fd);

/* Flushes stdio's stdout, for programs that print reports. Dies if any of it was not written. */
void io_finish_stdout(void);
