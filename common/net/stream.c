/* Needs: libevent openssl zlib */
#include "net/stream.h"

#include <stdlib.h>

#include "net/conn.h"

#define READ_SIZE (256 * KIB)
#define REPLIES_MAX (256 * KIB) /* unread by a sender, before it has to wait */
#define READS_A_TURN 32
#define REPLY_DEFLATE_LEVEL 1

struct client {
	struct stream stream;
	struct conn *conn;
	struct event *readable, *writable;
	enum {
		READING,
		DISCARDING, /* refused, but closing on a sender that is writing would lose the reply
		             */
		DONE,
	} phase;
	struct buf in;
	struct buf replies;
	size_t awaiting; /* how much of replies has been given to server_await */
	bool more;       /* it has input that the socket will not announce */
	bool queued;
	TAILQ_ENTRY(client) in_line;
};

static const struct stream_protocol *protocol;

/* Those with input to read, who wait for room. */
static TAILQ_HEAD(, client) line = TAILQ_HEAD_INITIALIZER(line);

/* Input is read into this, so that a connection holds only its unfinished part. */
static struct buf shared;

static void join_line(struct client *c)
{
	TAILQ_INSERT_TAIL(&line, c, in_line);
	c->queued = true;
	server_wake();
}

static void leave_line(struct client *c)
{
	if (c->queued)
		TAILQ_REMOVE(&line, c, in_line);
	c->queued = false;
}

static void client_free(struct client *c)
{
	leave_line(c);
	peer_leave(&c->stream.peer);
	event_free(c->readable);
	event_free(c->writable);
	conn_close(c->conn);
	buf_free(&c->replies);
	free(c->stream.state);
	free(c);
}

static void watch(struct event *event, bool wanted)
{
	if (wanted)
		event_add(event, NULL);
	else
		event_del(event);
}

/* Writes what it can, and decides what to wait for. It may free c. */
static void update(struct client *c)
{
	struct peer *peer = &c->stream.peer;

	if (c->phase == DONE && !c->awaiting)
		conn_finish(c->conn);
	conn_flush(c->conn);

	size_t unsent = conn_unsent(c->conn);

	if (c->phase != READING && !c->awaiting && !unsent) {
		if (c->phase == DONE) {
			client_free(c);
			return;
		}
		shutdown(event_get_fd(c->readable), SHUT_WR);
	}
	bool may_read = c->phase != DONE && unsent < REPLIES_MAX && c->awaiting < REPLIES_MAX;

	if (may_read && c->more) {
		c->more = false;
		join_line(c);
	}
	peer_hold(peer, c->phase == READING ? c->in.len + c->stream.kept + unsent : 0);
	peer->waiting = c->queued || c->awaiting;
	peer->midway = c->phase != READING || conn_shaking(c->conn) || unsent >= REPLIES_MAX ||
	               (protocol->requests && c->in.len + c->stream.kept);
	watch(c->writable, unsent);
	watch(c->readable, may_read && !c->queued);
}

static void answer(void *arg, size_t len, bool stored)
{
	struct client *c = arg;

	if (stored)
		conn_write(c->conn, (struct span){ c->replies.data, len });
	buf_drop(&c->replies, len);
	if (!(c->awaiting -= len))
		buf_free(&c->replies);
	c->stream.peer.heard = clock_now();
	update(c);
}

static void commit(struct client *c)
{
	size_t fresh = c->replies.len - c->awaiting;

	c->awaiting += fresh;
	if (fresh)
		server_await(answer, c, fresh);
	else
		server_commit();
}

static void end_input(struct client *c, const char *cut)
{
	protocol->end(&c->stream, buf_span(&c->in), cut);
	commit(c);
	buf_free(&c->in);
	c->more = false;
	leave_line(c);
}

static void drop(struct peer *peer, const char *why)
{
	struct client *c = (struct client *)peer;

	bool deaf = !server.stopping && conn_unsent(c->conn);
	bool at_once = deaf || c->phase == DONE;

	if (deaf)
		peer_complain(peer, "closed, as it does not read its replies");
	if (c->phase == READING)
		end_input(c, why);
	c->phase = DONE;
	if (at_once && !c->awaiting)
		client_free(c);
	else
		update(c);
}

static void take_input(struct client *c, struct buf *in)
{
	size_t used = protocol->take(&c->stream, buf_span(in));

	if (in == &shared) {
		buf_free(&c->in);
		buf_add_span(&c->in, span_skip(buf_span(in), used));
	} else if (used) {
		buf_drop(in, used);
	}
	c->stream.seen = c->in.len;
	commit(c);
}

static void serve(struct client *c)
{
	struct buf *in = c->in.len > READ_SIZE / 8 ? &c->in : &shared;

	if (in == &shared) {
		shared.len = 0;
		buf_add(&shared, c->in.data, c->in.len);
	}
	enum conn_read result = conn_read(c->conn, in, READ_SIZE);

	c->stream.peer.heard = clock_now();
	if (in->len > c->stream.seen)
		take_input(c, in);
	if (c->phase == DISCARDING) {
		buf_free(&c->in);
		end_input(c, "it was refused");
	} else if (result == CONN_MORE) {
		c->more = true;
	} else if (result != CONN_WAIT) {
		if (result == CONN_FAILED)
			peer_complain(&c->stream.peer, "%s%s",
			              conn_shaking(c->conn) ? "TLS handshake failed: " : "",
			              conn_error(c->conn));
		end_input(c, result == CONN_END ? NULL : conn_error(c->conn));
		c->phase = DONE;
	}
}

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct client *c = arg;

	(void)what;
	if (c->phase == DISCARDING) {
		shared.len = 0;
		if (recv(fd, buf_room(&shared, READ_SIZE), READ_SIZE, 0) <= 0)
			c->phase = DONE;
	} else if (TAILQ_EMPTY(&line) && server_has_room()) {
		serve(c);
	} else {
		join_line(c);
	}
	update(c);
}

static void on_writable(evutil_socket_t fd, short what, void *arg)
{
	struct client *c = arg;

	(void)fd, (void)what;
	c->stream.peer.heard = clock_now();
	update(c);
}

static bool take_turn(void)
{
	struct client *c;

	/* The bound gives other events, and the limit on memory, their turn. */
	for (int i = 0; i < READS_A_TURN && (c = TAILQ_FIRST(&line)) && server_has_room(); i++) {
		leave_line(c);
		serve(c);
		update(c);
	}
	return !TAILQ_EMPTY(&line) && server_has_room();
}

static void on_accept(struct evconnlistener *listener, evutil_socket_t fd, struct sockaddr *from,
                      int from_len, void *arg)
{
	struct client *c = xalloc(sizeof(*c));

	(void)listener, (void)from_len, (void)arg;
	address_host(from, c->stream.peer.host);
	address_local_port(fd, c->stream.peer.port);
	c->stream.peer.drop = drop;
	c->stream.state = xalloc(protocol->state_size);
	c->conn = conn_open(fd);
	if (protocol->deflate)
		conn_add_deflate(c->conn, REPLY_DEFLATE_LEVEL, true);
	if (server.tls)
		conn_add_tls(c->conn, server.tls, NULL);
	if (server.tls && protocol->deflate)
		conn_add_deflate(c->conn, REPLY_DEFLATE_LEVEL, true);
	c->readable = event_new(server.base, fd, EV_READ | EV_PERSIST, on_readable, c);
	c->writable = event_new(server.base, fd, EV_WRITE | EV_PERSIST, on_writable, c);
	if (!c->readable || !c->writable)
		die(STATUS_SYSTEM, "out of memory");
	peer_join(&c->stream.peer);
	update(c);
}

static void listen_on(int fd)
{
	server_listen(fd, on_accept);
}

static void finish(void)
{
	buf_free(&shared);
}

void stream_listen(struct cli_list addresses, const struct stream_protocol *p)
{
	protocol = p;
	server_add_hooks(&(struct server_hooks){ take_turn, finish });
	server_bind(addresses, SOCK_STREAM, listen_on);
}

struct buf *stream_replies(struct stream *s)
{
	return &((struct client *)s)->replies;
}

void stream_refuse(struct stream *s, const char *why)
{
	peer_complain(&s->peer, "%s", why);
	((struct client *)s)->phase = DISCARDING;
}
