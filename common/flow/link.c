#include "flow/link.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/io.h"

#define HELLO_WRITER "penstock link 1 w"
#define HELLO_READER "penstock link 1 r"
#define PIPE_SIZE (1 * MIB)

struct address {
	struct sockaddr_un un;
	socklen_t len;
};

static struct address address_of(const struct link *l, const char *suffix)
{
	struct address a = { .un.sun_family = AF_UNIX };
	int len = snprintf(a.un.sun_path + 1, sizeof(a.un.sun_path) - 1, "penstock/%llx/%llx%s",
	                   (unsigned long long)l->identity.st_dev,
	                   (unsigned long long)l->identity.st_ino, suffix);

	a.len = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)len);
	return a;
}

static int new_socket(void)
{
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		die(STATUS_SYSTEM, "cannot make the socket for receipts: %m");
	return fd;
}

static const char *side(const struct link *l)
{
	return l->writer ? "after" : "before";
}

static void flush(struct link *l)
{
	if (l->peer < 0 || !l->out.len)
		return;

	ssize_t n = send(l->peer, l->out.data, l->out.len, MSG_NOSIGNAL);

	/* That the peer has gone is learnt by reading, once its last messages are in. */
	if (n >= 0 || (errno != EAGAIN && errno != EINTR))
		buf_drop(&l->out, n >= 0 ? (size_t)n : l->out.len);
}

static void adopt(struct link *l, int fd)
{
	struct ucred who;
	socklen_t len = sizeof(who);
	struct buf first = { 0 };

	if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &who, &len) < 0)
		die(STATUS_SYSTEM, "cannot identify the stage %s this one: %m", side(l));
	if (who.uid != geteuid() && who.uid != 0 && who.uid != l->identity.st_uid)
		die(STATUS_DENIED,
		    "the stage %s this one runs as user %u; run the whole pipeline as one user",
		    side(l), (unsigned)who.uid);
	l->peer = fd;
	buf_add_text(&first, l->writer ? HELLO_WRITER : HELLO_READER);
	buf_add_span(&first, buf_span(&l->out));
	buf_swap(&first, &l->out);
	buf_free(&first);
	flush(l);
}

/* Whoever comes first listens. A refusal means that it is just starting to, or has just left. */
static void meet(struct link *l)
{
	struct address a = address_of(l, "");
	int fd = new_socket();

	for (int64_t deadline = clock_now() + MINUTE; clock_now() < deadline; clock_sleep(1)) {
		l->listened = bind(fd, (struct sockaddr *)&a.un, a.len) == 0;
		if (l->listened && listen(fd, 8) == 0) {
			l->listener = fd;
			return;
		}
		if (errno != EADDRINUSE)
			break;
		if (connect(fd, (struct sockaddr *)&a.un, a.len) == 0) {
			adopt(l, fd);
			return;
		}
	}
	die(STATUS_SYSTEM, "cannot meet the stage %s this one: %m", side(l));
}

void link_open(struct link *l, int fd, bool writer)
{
	*l = (struct link){ .pipe = -1, .listener = -1, .peer = -1, .claim = -1, .writer = writer };
	if (fstat(fd, &l->identity) < 0 || !S_ISFIFO(l->identity.st_mode))
		return;
	l->pipe = fd;
	meet(l);

	/* A user's allowance for pipes may be used up, which only costs speed. */
	fcntl(fd, F_SETPIPE_SZ, (int)PIPE_SIZE);
	l->capacity = (size_t)fcntl(fd, F_GETPIPE_SZ);
}

static void hang_up(struct link *l)
{
	io_close(&l->listener);
	io_close(&l->peer);
	buf_free(&l->in);
	buf_free(&l->out);
	l->taken = 0;
	l->met = l->closed = false;
}

void link_close(struct link *l)
{
	if (l->claim >= 0)
		fcntl(l->pipe, F_SETLK, &(struct flock){ .l_type = F_UNLCK });
	hang_up(l);
	io_close(&l->claim);
}

bool link_connected(const struct link *l)
{
	return l->peer >= 0;
}

void link_send(struct link *l, const struct message *m)
{
	if (l->peer < 0 && l->listener < 0)
		return;

	/* Of these the newest says it all, so it replaces one that has not begun to leave. */
	bool cumulative = m->kind == MESSAGE_NOTICE && m->mark.flags <= NOTICE_UNSEEN;

	if (cumulative && l->last_notice == m->mark.flags && l->last_len <= l->out.len)
		l->out.len -= l->last_len;

	size_t start = l->out.len;

	message_encode(m, &l->out);
	l->last_len = cumulative ? l->out.len - start : 0;
	l->last_notice = m->mark.flags;
	flush(l);
}

size_t link_unsent(const struct link *l)
{
	return l->out.len;
}

void link_forget(struct link *l)
{
	l->out.len = 0;
}

static void take_in(struct link *l)
{
	if (l->listener >= 0) {
		int fd = accept4(l->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

		if (fd < 0 && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
			die(STATUS_SYSTEM, "cannot meet the stage %s this one: %m", side(l));
		if (fd < 0)
			return;
		io_close(&l->listener);
		adopt(l, fd);
	}
	if (l->peer < 0 || l->closed)
		return;
	flush(l);
	buf_drop(&l->in, l->taken);
	l->taken = 0;

	ssize_t n = recv(l->peer, buf_room(&l->in, 16 * KIB), 16 * KIB, 0);

	if (n > 0)
		l->in.len += (size_t)n;
	else
		l->closed = n == 0 || (errno != EAGAIN && errno != EINTR);
}

static bool take_hello(struct link *l, struct message *m)
{
	struct span theirs = span_of(l->writer ? HELLO_READER : HELLO_WRITER);
	struct span ours = span_of(l->writer ? HELLO_WRITER : HELLO_READER);

	if (l->in.len < theirs.len)
		return false;
	if (span_starts(buf_span(&l->in), ours)) {
		l->rival = true;
		hang_up(l);
		if (l->listened)
			meet(l);
		return false;
	}
	if (!span_starts(buf_span(&l->in), theirs))
		die(STATUS_DATA, "the stage %s this one is of another version of Penstock",
		    side(l));
	l->taken = theirs.len;
	l->met = true;
	*m = (struct message){ .kind = MESSAGE_MET };
	return true;
}

static bool take_message(struct link *l, struct message *m)
{
	if (!l->met)
		return take_hello(l, m);

	ssize_t used = message_decode(span_skip(buf_span(&l->in), l->taken), m);

	if (used < 0)
		die(STATUS_DATA, "the stage %s this one sent a garbled message", side(l));
	l->taken += (size_t)used;
	return used > 0;
}

bool link_receive(struct link *l, struct message *m)
{
	if (l->pipe < 0)
		return false;
	if (take_message(l, m))
		return true;
	take_in(l);
	if (take_message(l, m))
		return true;
	if (!l->closed)
		return false;

	/* Another may follow it, as in "{ a; b; } | c". */
	hang_up(l);
	meet(l);
	*m = (struct message){ .kind = MESSAGE_LEFT };
	return true;
}

void link_watch(const struct link *l, struct waiter *w)
{
	waiter_add(w, l->listener, POLLIN);
	waiter_add(w, l->peer, l->out.len ? POLLIN | POLLOUT : POLLIN);
}

bool link_claim(struct link *l)
{
	if (l->pipe < 0 || l->claim >= 0)
		return true;

	struct address a = address_of(l, "/marks");

	l->claim = new_socket();
	if (bind(l->claim, (struct sockaddr *)&a.un, a.len) < 0)
		return false;

	/* Unlike the sockets, a lock is seen from every network namespace. */
	return fcntl(l->pipe, F_SETLK, &(struct flock){ .l_type = F_WRLCK }) == 0 ||
	       (errno != EAGAIN && errno != EACCES);
}

bool link_is_claimed(const struct link *l)
{
	struct flock lock = { .l_type = F_RDLCK };

	return fcntl(l->pipe, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool link_has_bit(const struct link *l, mode_t bit)
{
	struct stat now;

	return l->pipe >= 0 && fstat(l->pipe, &now) == 0 && (now.st_mode & bit);
}

void link_set_bit(const struct link *l, mode_t bit, bool on)
{
	struct stat now;

	if (l->pipe >= 0 && fstat(l->pipe, &now) == 0 && (now.st_mode & bit) != (on ? bit : 0))
		fchmod(l->pipe, (on ? now.st_mode | bit : now.st_mode & ~bit) & ALLPERMS);
}
