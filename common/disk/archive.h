/* Reads a file as a stream, unpacking it if its name ends in .gz or .zst. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

struct archive;

bool archive_is_packed(const char *path);

/* Reads from fd's offset on. The caller still owns fd. */
struct archive *archive_open(int fd, const char *path);

/* Appends up to len bytes to out and returns how many: 0 at the end, -1 if it is cut or damaged. */
ssize_t archive_read(struct archive *a, struct buf *out, size_t len);

/* The cause of that -1. */
const char *archive_error(const struct archive *a);

void archive_close(struct archive *a);
