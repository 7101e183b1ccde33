/* Needs: libzstd zlib */
#include "disk/archive.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#define INPUT_SIZE (128 * KIB)
#define GZIP_ONLY (16 + MAX_WBITS)

struct archive {
	int fd;
	z_stream *gzip;
	ZSTD_DStream *zstd;
	char *input;
	struct span unread;
	bool midway; /* a gzip member or a zstd frame has begun and not ended */
	const char *error;
};

bool archive_is_packed(const char *path)
{
	return text_ends(path, ".gz") || text_ends(path, ".zst");
}

struct archive *archive_open(int fd, const char *path)
{
	struct archive *a = xalloc(sizeof(*a));
	bool failed = false;

	a->fd = fd;
	if (text_ends(path, ".gz")) {
		a->gzip = xalloc(sizeof(*a->gzip));
		failed = inflateInit2(a->gzip, GZIP_ONLY) != Z_OK;
	} else if (text_ends(path, ".zst")) {
		a->zstd = ZSTD_createDStream();
		failed = !a->zstd;
	}
	if (failed)
		die(STATUS_SYSTEM, "cannot unpack '%s': out of memory", path);
	if (a->gzip || a->zstd)
		a->input = xrealloc(NULL, INPUT_SIZE, 1);
	return a;
}

static size_t read_some(struct archive *a, char *to, size_t len)
{
	ssize_t n = TEMP_FAILURE_RETRY(read(a->fd, to, len));

	if (n < 0)
		a->error = strerror(errno);
	return n < 0 ? 0 : (size_t)n;
}

static size_t unpack_gzip(struct archive *a, char *to, size_t len)
{
	z_stream *z = a->gzip;

	/* gzip allows padding with zeros after a member. */
	while (!a->midway && a->unread.len && !*a->unread.data)
		a->unread = span_skip(a->unread, 1);
	if (!a->midway && !a->unread.len)
		return 0;
	z->next_in = (Bytef *)a->unread.data;
	z->avail_in = (uInt)a->unread.len;
	z->next_out = (Bytef *)to;
	z->avail_out = len < INT_MAX ? (uInt)len : INT_MAX;
	int result = inflate(z, Z_NO_FLUSH);
	size_t made = (size_t)((char *)z->next_out - to);

	a->unread = span_skip(a->unread, a->unread.len - z->avail_in);
	a->midway = result != Z_STREAM_END;
	if (result == Z_STREAM_END)
		inflateReset(z);
	else if (result != Z_OK && result != Z_BUF_ERROR)
		a->error = z->msg ? z->msg : zError(result);
	return made;
}

static size_t unpack_zstd(struct archive *a, void *to, size_t len)
{
	ZSTD_inBuffer in = { a->unread.data, a->unread.len, 0 };
	ZSTD_outBuffer out = { to, len, 0 };
	size_t result = ZSTD_decompressStream(a->zstd, &out, &in);

	a->unread = span_skip(a->unread, in.pos);
	a->midway = result != 0;
	if (ZSTD_isError(result))
		a->error = ZSTD_getErrorName(result);
	return out.pos;
}

static size_t unpack(struct archive *a, char *to, size_t len)
{
	size_t made = 0;

	while (!made && !a->error) {
		if (!a->unread.len)
			a->unread = (struct span){ a->input, read_some(a, a->input, INPUT_SIZE) };
		bool ended = !a->unread.len;

		if (ended && !a->midway)
			break;
		made = a->gzip ? unpack_gzip(a, to, len) : unpack_zstd(a, to, len);
		if (ended && !made && a->midway && !a->error)
			a->error = "it ends in the middle of its compressed data";
	}
	return made;
}

ssize_t archive_read(struct archive *a, struct buf *out, size_t len)
{
	char *to = buf_room(out, len);
	size_t made = a->error || !len ? 0 : a->input ? unpack(a, to, len) : read_some(a, to, len);

	out->len += made;
	return !made && a->error ? -1 : (ssize_t)made;
}

const char *archive_error(const struct archive *a)
{
	return a->error;
}

void archive_close(struct archive *a)
{
	if (a->gzip)
		inflateEnd(a->gzip);
	ZSTD_freeDStream(a->zstd);
	free(a->gzip);
	free(a->input);
	free(a);
}
