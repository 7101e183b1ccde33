#include "content.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "disk/archive.h"

#define STRIDE (256 * KIB)

/* Fewer zeros than this are data, as in UTF-32. */
#define FEWEST_ZEROS 4

static void unpack_until(struct content *c, uint64_t from, uint64_t to)
{
	if (from < c->window_at)
		content_rest(c);
	if (!c->archive) {
		lseek(c->fd, 0, SEEK_SET);
		c->archive = archive_open(c->fd, c->kind);
	}
	while (c->window_at + c->window.len < to) {
		uint64_t behind = from - c->window_at;
		uint64_t passed = behind < c->window.len ? behind : c->window.len;
		uint64_t missing = to - c->window_at - c->window.len;

		if (passed > LOOK_BACK) {
			buf_drop(&c->window, passed - LOOK_BACK);
			c->window_at += passed - LOOK_BACK;
		}
		ssize_t n =
			archive_read(c->archive, &c->window, missing < STRIDE ? missing : STRIDE);

		if (n < 0)
			c->error = archive_error(c->archive);
		if (n <= 0)
			break;
	}
}

struct span content_read(struct content *c, struct buf *out, size_t len, uint64_t offset)
{
	size_t start = out->len;

	c->error = NULL;
	offset += c->base;
	if (c->kind) {
		unpack_until(c, offset, offset + len);
		if (offset - c->window_at < c->window.len) {
			struct span held = span_skip(buf_span(&c->window), offset - c->window_at);

			buf_add(out, held.data, held.len < len ? held.len : len);
		}
	} else if (io_read_at(c->fd, out, len, offset) < 0) {
		c->error = strerror(errno);
	}
	return span_skip(buf_span(out), start);
}

void content_start(struct content *c)
{
	struct buf bytes = { 0 };
	off_t data = c->kind ? 0 : lseek(c->fd, 0, SEEK_DATA);
	uint64_t zeros = data > 0 ? (uint64_t)data : 0;

	content_rest(c);
	c->base = 0;
	for (size_t len = FEWEST_ZEROS, i;; len = STRIDE) {
		bytes.len = 0;
		content_read(c, &bytes, len, zeros);
		for (i = 0; i < bytes.len && !bytes.data[i]; i++)
			continue;
		zeros += i;
		if (i < len)
			break;
	}
	c->base = zeros < FEWEST_ZEROS ? 0 : zeros;
	buf_free(&bytes);
}

uint64_t content_size(struct content *c)
{
	struct stat st;
	uint64_t size = 0;

	c->error = NULL;
	if (c->kind) {
		unpack_until(c, UINT64_MAX, UINT64_MAX);
		size = c->window_at + c->window.len;
	} else if (!fstat(c->fd, &st)) {
		size = (uint64_t)st.st_size;
	}
	return size > c->base ? size - c->base : 0;
}

void content_rest(struct content *c)
{
	if (c->archive)
		archive_close(c->archive);
	c->archive = NULL;
	c->window_at = 0;
	buf_free(&c->window);
}
