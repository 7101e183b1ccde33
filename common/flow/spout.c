#include "flow/spout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/io.h"
#include "base/waiter.h"
#include "flow/behind.h"

/* Below this, copying is cheaper than pinning pages, and packs the pipe better. */
#define WORTH_LENDING (64 * KIB)

struct used {
	struct buf buf;
	uint64_t free_at; /* once the reader has taken this much */
};

/* Buffers that a pipe may still refer to. free() would write in them, so they stay until exit. */
static struct queue orphans = { .size = sizeof(struct used) };

void spout_open(struct spout *s, int fd, mode_t mode)
{
	bool is_pipe = S_ISFIFO(mode);
	char path[32];

	*s = (struct spout){ .fd = fd,
		             .is_pipe = is_pipe,
		             .is_file = S_ISREG(mode),
		             .loans = QUEUE_OF(struct used) };

	/* Opened anew, because O_NONBLOCK on fd would also hit whoever shares it. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	s->nonblocking = is_pipe ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
}

static void keep(struct spout *s, struct buf *b)
{
	buf_clear(b);
	if (b->data && s->spare_count < COUNT_OF(s->spares))
		s->spares[s->spare_count++] = *b;
	else
		buf_free(b);
}

static void reclaim(struct spout *s)
{
	if (!queue_count(&s->loans))
		return;

	uint64_t taken = spout_taken(s) - (s->is_file ? behind_unfinished() : 0);

	for (struct used *oldest; (oldest = queue_at(&s->loans, 0)) && oldest->free_at <= taken;) {
		keep(s, &oldest->buf);
		queue_pop(&s->loans, NULL);
	}
}

/* A buffer on loan is memory tied up, however little it holds. */
static bool can_spare_one(struct spout *s)
{
	if (queue_count(&s->loans) >= SPOUT_LOANS)
		reclaim(s);
	return queue_count(&s->loans) < SPOUT_LOANS;
}

static ssize_t write_some(struct spout *s, struct span bytes, bool lend)
{
	behind_finish();
	lend &= bytes.len >= WORTH_LENDING;
	if (lend && s->is_file) {
		behind_write(s->fd, bytes);
		s->lent_until = s->written + bytes.len;
		return (ssize_t)bytes.len;
	}
	if (lend && !s->no_lending && can_spare_one(s)) {
		struct iovec all = { (void *)bytes.data, bytes.len };
		ssize_t n = vmsplice(s->fd, &all, 1, SPLICE_F_NONBLOCK);

		if (n > 0)
			s->lent_until = s->written + (size_t)n;
		if (n >= 0 || errno == EAGAIN || errno == EPIPE)
			return n;
		s->no_lending = true;
	}
	if (s->nonblocking >= 0)
		return write(s->nonblocking, bytes.data, bytes.len);
	if (!s->is_pipe)
		return write(s->fd, bytes.data, bytes.len);
	if (!poll_now(s->fd, POLLOUT))
		return 0;
	return write(s->fd, bytes.data, bytes.len < PIPE_BUF ? bytes.len : PIPE_BUF);
}

size_t spout_write(struct spout *s, struct span bytes, bool lend)
{
	size_t done = 0;

	while (done < bytes.len) {
		ssize_t n = write_some(s, span_skip(bytes, done), lend);

		if (n < 0 && (errno == EPIPE || errno == ECONNRESET))
			s->broken = true;
		else if (n < 0 && errno != EAGAIN && errno != EINTR)
			die(STATUS_IO, "cannot write the output: %m");
		if (n <= 0)
			break;
		done += (size_t)n;
		s->written += (size_t)n;
	}
	return done;
}

uint64_t spout_taken(const struct spout *s)
{
	size_t unread = s->is_pipe ? io_unread(s->fd) : 0;

	return unread < s->written ? s->written - unread : 0;
}

void spout_recycle(struct spout *s, struct buf *b)
{
	if (s->lent_until > s->written - b->len)
		queue_push(&s->loans, &(struct used){ *b, s->lent_until });
	else
		keep(s, b);
	*b = (struct buf){ 0 };
}

struct buf spout_spare(struct spout *s)
{
	if (!s->spare_count)
		reclaim(s);
	return s->spare_count ? s->spares[--s->spare_count] : (struct buf){ 0 };
}

void spout_close(struct spout *s)
{
	uint64_t taken = spout_taken(s);

	behind_close();
	for (struct used used; queue_pop(&s->loans, &used);) {
		if (used.free_at > taken)
			queue_push(&orphans, &used);
		else
			buf_free(&used.buf);
	}
	queue_free(&s->loans);
	while (s->spare_count)
		buf_free(&s->spares[--s->spare_count]);
	io_close(&s->nonblocking);
	if (close(s->fd) < 0 && errno != EINTR)
		die(STATUS_IO, "cannot write the output: %m");
}
