/* Needs: openssl zlib */
#include "collector.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdio.h>

#include "base/io.h"

#define REPLY_MAX MIB
#define READ_SIZE (16 * KIB)
#define UNSENT_MAX MIB

struct call {
	uint32_t serial;
	struct parcel *parcel; /* NULL once it is answered */
};

void collector_init(struct collector *c, const char *address, const struct collector_options *o)
{
	*c = (struct collector){
		.options = o,
		.address = address_parse(address),
		.fd = -1,
		.calls = QUEUE_OF(struct call),
	};
}

static void hang_up(struct collector *c)
{
	if (c->conn)
		conn_close(c->conn);
	else
		io_close(&c->fd);
	if (c->addresses)
		freeaddrinfo(c->addresses);
	buf_free(&c->in);
	buf_free(&c->frame.message);
	c->frame = (struct avro_frame){ 0 };
	c->addresses = NULL;
	c->conn = NULL;
	c->fd = -1;
	c->phase = CLOSED;
}

static void back_off(struct collector *c, const char *cause)
{
	retry_failed(&c->retry, "cannot send to %s: %s", c->address.text, cause);
	c->window = 1;
}

static void start_over(struct collector *c)
{
	hang_up(c);
	for (struct call call; queue_pop(&c->calls, &call);)
		if (call.parcel)
			sender_requeue(call.parcel);
}

static void fail(struct collector *c, const char *cause)
{
	back_off(c, cause);
	start_over(c);
}

/* Goes on from c->trying. error is that of the address before. */
static void connect_next(struct collector *c, int error)
{
	for (; c->trying; c->trying = c->trying->ai_next) {
		const struct addrinfo *ai = c->trying;

		io_close(&c->fd);
		c->fd = socket(ai->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (c->fd >= 0 &&
		    (!connect(c->fd, ai->ai_addr, ai->ai_addrlen) || errno == EINPROGRESS)) {
			c->phase = CONNECTING;
			c->heard = clock_now();
			return;
		}
		error = errno;
	}
	fail(c, strerror(error));
}

bool collector_ready(struct collector *c)
{
	if (c->retry.failures && clock_now() < c->retry.due)
		return false;
	if (c->phase == CLOSED) {
		const char *cause = address_resolve(&c->address, SOCK_STREAM, &c->addresses);

		c->trying = c->addresses;
		if (cause)
			fail(c, cause);
		else
			connect_next(c, 0);
	}
	return c->phase == OPEN && queue_count(&c->calls) < c->window &&
	       conn_unsent(c->conn) < UNSENT_MAX;
}

static void write_frame(struct collector *c, struct buf *frame)
{
	conn_write(c->conn, buf_span(frame));
	buf_free(frame);
	conn_flush(c->conn);
}

/* No parcel is staked on a server until it has answered a handshake. */
static void greet(struct collector *c)
{
	const struct collector_options *o = c->options;
	const char *host = *c->address.host ? c->address.host : "localhost";
	struct buf frame = { 0 };

	setsockopt(c->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	c->conn = conn_open(c->fd);
	if (o->level >= 0 && o->deflate_outside)
		conn_add_deflate(c->conn, o->level, false);
	if (o->tls)
		conn_add_tls(c->conn, o->tls, o->tls_name ? o->tls_name : host);
	if (o->level >= 0 && !o->deflate_outside)
		conn_add_deflate(c->conn, o->level, false);
	c->phase = GREETING;
	c->window = 1;
	avro_add_ping(&frame, c->serial = 0);
	write_frame(c, &frame);
}

static bool is_overdue(const struct collector *c)
{
	return clock_now() >= c->heard + c->options->timeout;
}

static void finish_connecting(struct collector *c)
{
	int error = ETIMEDOUT;

	if (poll_now(c->fd, POLLOUT))
		getsockopt(c->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	else if (!is_overdue(c))
		return;
	if (error) {
		c->trying = c->trying->ai_next;
		connect_next(c, error);
	} else {
		greet(c);
	}
}

void collector_send(struct collector *c, struct parcel *p)
{
	struct buf frame = { 0 };

	if (!queue_count(&c->calls))
		c->heard = clock_now();
	queue_push(&c->calls, &(struct call){ ++c->serial, p });
	avro_add_batch(&frame, c->serial, buf_span(&p->data), p->count);
	write_frame(c, &frame);
}

/* The parcel that the frame answers, or NULL. */
static struct parcel *claim(struct collector *c)
{
	struct call *call = queue_at(&c->calls, 0);

	if (!call || !(call = queue_at(&c->calls, (uint32_t)(c->frame.serial - call->serial))))
		return NULL;
	struct parcel *p = call->parcel;

	call->parcel = NULL;
	while ((call = queue_at(&c->calls, 0)) && !call->parcel)
		queue_pop(&c->calls, NULL);
	return p;
}

static void fail_protocol(struct collector *c, const char *cause)
{
	char text[256];

	snprintf(text, sizeof(text), "%s%s", cause,
	         c->phase == OPEN ? "" : " (is it an Avro source, with the same deflate and TLS?)");
	fail(c, text);
}

static void take_reply(struct collector *c)
{
	struct span error;
	enum avro_reply reply =
		avro_get_reply(buf_span(&c->frame.message), c->phase == GREETING, &error);
	struct parcel *p = reply >= AVRO_OK ? claim(c) : NULL;
	char text[256];

	c->heard = clock_now();
	if ((reply == AVRO_PONG || reply == AVRO_PONG_IN_ORDER) && !c->frame.serial) {
		c->window_max = c->options->window;
		if (!c->window_max)
			c->window_max = reply == AVRO_PONG_IN_ORDER ? WINDOW_IN_ORDER : 1;
		c->phase = OPEN;
	} else if (!p) {
		fail_protocol(c, "its reply is not valid");
	} else if (reply == AVRO_OK) {
		retry_succeeded(&c->retry);
		c->window += c->window < c->window_max;
		sender_done(p);
	} else if (reply == AVRO_FAILED) {
		back_off(c, "it answered FAILED: its channel is full, or --batch is over its "
		            "transactionCapacity");
		sender_requeue(p);
	} else {
		snprintf(text, sizeof(text), "%.*s", SPAN_ARGS(error));
		if (span_starts(error, SPAN(AVRO_TOO_BIG))) {
			sender_refused(p, text);
			start_over(c);
		} else {
			sender_requeue(p);
			fail(c, text);
		}
	}
}

static void take_replies(struct collector *c)
{
	struct span rest = buf_span(&c->in);
	enum avro_frame_result result;

	while (c->conn && (result = avro_frame_read(&c->frame, &rest, REPLY_MAX))) {
		if (result == AVRO_WHOLE)
			take_reply(c);
		else
			fail_protocol(c, "its reply is not valid");
	}
	if (c->conn)
		buf_drop(&c->in, c->in.len - rest.len);
}

static bool is_expecting(const struct collector *c)
{
	return c->phase == CONNECTING || c->phase == GREETING || queue_count(&c->calls);
}

void collector_pump(struct collector *c)
{
	enum conn_read result = CONN_MORE;

	if (c->phase == CONNECTING)
		finish_connecting(c);
	while (c->conn && result == CONN_MORE) {
		result = conn_read(c->conn, &c->in, READ_SIZE);
		take_replies(c);
	}
	if (!c->conn)
		return;
	size_t unsent = conn_unsent(c->conn);

	conn_flush(c->conn);
	if (conn_unsent(c->conn) < unsent)
		c->heard = clock_now();
	if (result == CONN_WAIT) {
		if (is_expecting(c) && is_overdue(c))
			fail_protocol(c, "no answer within --timeout");
	} else if (!is_expecting(c)) {
		hang_up(c); /* A server may close a connection that is idle. */
	} else {
		fail_protocol(c, result == CONN_END ? "it closed the connection"
		                                    : conn_error(c->conn));
	}
}

void collector_watch(struct collector *c, struct waiter *w)
{
	if (c->phase == CONNECTING)
		waiter_add(w, c->fd, POLLOUT);
	else if (c->conn)
		waiter_add(w, c->fd, POLLIN | (conn_unsent(c->conn) ? POLLOUT : 0));
	if (is_expecting(c))
		waiter_until(w, c->heard + c->options->timeout);
}

void collector_free(struct collector *c)
{
	if (c->conn) {
		conn_finish(c->conn);
		conn_flush(c->conn);
	}
	hang_up(c);
	queue_free(&c->calls);
}
