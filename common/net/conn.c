/* Needs: openssl zlib */
/* The layers are a chain of OpenSSL BIOs, of which the socket and deflate are our own. */
#include "net/conn.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define ZLIB_CONST
#include <zlib.h>

#define ZLIB_FIRST_BYTE 0x78
#define PACKED_READ_SIZE (16 * KIB)

struct conn {
	int fd;
	BIO *top;
	SSL *ssl;
	struct buf early; /* written before the handshake was over */
	struct buf out;
	size_t sent; /* of out */
	bool deaf;   /* a write has failed */
	bool garbled;
	const char *error;
};

struct deflater {
	struct conn *conn;
	enum {
		UNDECIDED,
		PACKED,
		PLAIN
	} mode;
	int level;
	z_stream in, out;
	struct buf below; /* what in.next_in points into */
};

static int socket_read(BIO *bio, char *data, int len)
{
	struct conn *c = BIO_get_data(bio);
	ssize_t got = recv(c->fd, data, (size_t)len, 0);

	BIO_clear_retry_flags(bio);
	if (got < 0 && (errno == EAGAIN || errno == EINTR))
		BIO_set_retry_read(bio);
	else if (got < 0)
		c->error = strerror(errno);
	return (int)got;
}

static int socket_write(BIO *bio, const char *data, int len)
{
	struct conn *c = BIO_get_data(bio);

	if (!c->deaf)
		buf_add(&c->out, data, (size_t)len);
	return len;
}

static void require_memory(int zlib_result)
{
	if (zlib_result != Z_OK)
		die(STATUS_SYSTEM, "cannot start zlib: %s", zError(zlib_result));
}

static int deflater_fill(BIO *bio, struct deflater *d)
{
	int got = BIO_read(BIO_next(bio), buf_room(&d->below, PACKED_READ_SIZE), PACKED_READ_SIZE);

	BIO_copy_next_retry(bio);
	d->in.next_in = (const Bytef *)d->below.data;
	d->in.avail_in = got > 0 ? (uInt)got : 0;
	return got;
}

static int deflater_read_plain(BIO *bio, struct deflater *d, char *data, int len)
{
	if (!d->in.avail_in) {
		buf_free(&d->below);
		len = BIO_read(BIO_next(bio), data, len);
		BIO_copy_next_retry(bio);
		return len;
	}
	if ((uInt)len > d->in.avail_in)
		len = (int)d->in.avail_in;
	memcpy(data, d->in.next_in, (size_t)len);
	d->in.next_in += len;
	d->in.avail_in -= (uInt)len;
	return len;
}

static int deflater_read(BIO *bio, char *data, int len)
{
	struct deflater *d = BIO_get_data(bio);
	int got;

	BIO_clear_retry_flags(bio);
	if (d->mode == UNDECIDED) {
		if ((got = deflater_fill(bio, d)) <= 0)
			return got;
		d->mode = *d->in.next_in == ZLIB_FIRST_BYTE ? PACKED : PLAIN;
	}
	if (d->mode == PLAIN)
		return deflater_read_plain(bio, d, data, len);
	if (!d->in.state)
		require_memory(inflateInit(&d->in));
	d->in.next_out = (Bytef *)data;
	d->in.avail_out = (uInt)len;
	do {
		int result = inflate(&d->in, Z_SYNC_FLUSH);

		if (d->in.avail_out < (uInt)len || result == Z_STREAM_END)
			return len - (int)d->in.avail_out;
		if (result != Z_OK && result != Z_BUF_ERROR) {
			d->conn->error = "the deflate stream is not valid";
			d->conn->garbled = true;
			return -1;
		}
	} while ((got = deflater_fill(bio, d)) > 0);
	return got;
}

static int deflater_write(BIO *bio, const char *data, int len)
{
	struct deflater *d = BIO_get_data(bio);
	Bytef packed[16 * KIB];

	if (d->mode != PACKED)
		return BIO_write(BIO_next(bio), data, len);
	if (!d->out.state)
		require_memory(deflateInit(&d->out, d->level));
	d->out.next_in = (const Bytef *)data;
	d->out.avail_in = (uInt)len;
	do {
		d->out.next_out = packed;
		d->out.avail_out = sizeof(packed);
		deflate(&d->out, Z_SYNC_FLUSH);
		BIO_write(BIO_next(bio), packed, (int)(sizeof(packed) - d->out.avail_out));
	} while (!d->out.avail_out);
	return len;
}

static int deflater_free(BIO *bio)
{
	struct deflater *d = BIO_get_data(bio);

	inflateEnd(&d->in);
	deflateEnd(&d->out);
	buf_free(&d->below);
	free(d);
	return 1;
}

static long control(BIO *bio, int command, long number, void *pointer)
{
	(void)bio, (void)number, (void)pointer;
	return command == BIO_CTRL_FLUSH;
}

static BIO_METHOD *new_method(int (*reader)(BIO *, char *, int),
                              int (*writer)(BIO *, const char *, int), int (*destroy)(BIO *))
{
	BIO_METHOD *method = BIO_meth_new(BIO_get_new_index(), "conn");

	if (!method)
		die(STATUS_SYSTEM, "out of memory");
	BIO_meth_set_read(method, reader);
	BIO_meth_set_write(method, writer);
	BIO_meth_set_ctrl(method, control);
	BIO_meth_set_destroy(method, destroy);
	return method;
}

static BIO *new_layer(const BIO_METHOD *method)
{
	BIO *bio = BIO_new(method);

	if (!bio)
		die(STATUS_SYSTEM, "out of memory");
	return bio;
}

static void push_own(struct conn *c, const BIO_METHOD *method, void *data)
{
	BIO *bio = new_layer(method);

	BIO_set_data(bio, data);
	BIO_set_init(bio, 1);
	c->top = BIO_push(bio, c->top);
}

struct conn *conn_open(int fd)
{
	static BIO_METHOD *method;
	struct conn *c = xalloc(sizeof(*c));

	if (!method)
		method = new_method(socket_read, socket_write, NULL);
	c->fd = fd;
	push_own(c, method, c);
	return c;
}

void conn_add_deflate(struct conn *c, int level, bool optional)
{
	static BIO_METHOD *method;
	struct deflater *d = xalloc(sizeof(*d));

	if (!method)
		method = new_method(deflater_read, deflater_write, deflater_free);
	d->conn = c;
	d->mode = optional ? UNDECIDED : PACKED;
	d->level = level;
	push_own(c, method, d);
}

void conn_add_tls(struct conn *c, SSL_CTX *context, const char *host)
{
	BIO *bio = new_layer(BIO_f_ssl());

	c->ssl = tls_session(context, host);
	BIO_set_ssl(bio, c->ssl, BIO_CLOSE);
	c->top = BIO_push(bio, c->top);
}

bool conn_shaking(const struct conn *c)
{
	return c->ssl && !SSL_is_init_finished(c->ssl);
}

void conn_write(struct conn *c, struct span bytes)
{
	if (conn_shaking(c))
		buf_add_span(&c->early, bytes);
	else if (bytes.len && BIO_write(c->top, bytes.data, (int)bytes.len) <= 0)
		tls_error(NULL); /* The session has failed, which reading reports. */
}

static enum conn_read read_failure(struct conn *c)
{
	const char *cause = c->ssl ? tls_error(c->ssl) : NULL;

	if (cause)
		c->error = cause;
	if (cause || c->garbled)
		return CONN_FAILED;
	if (!c->error && c->ssl && !(SSL_get_shutdown(c->ssl) & SSL_RECEIVED_SHUTDOWN))
		c->error = "the connection closed without ending its TLS session";
	return c->error ? CONN_CUT : CONN_END;
}

enum conn_read conn_read(struct conn *c, struct buf *in, size_t limit)
{
	enum conn_read result = CONN_MORE;

	while (limit && result == CONN_MORE) {
		int got = BIO_read(c->top, buf_room(in, limit), (int)limit);

		if (got <= 0) {
			result = BIO_should_retry(c->top) ? CONN_WAIT : read_failure(c);
			break;
		}
		in->len += (size_t)got;
		limit -= (size_t)got;
		if (!BIO_next(c->top))
			result = CONN_WAIT; /* A bare socket holds nothing back. */
	}
	if (c->early.len && !conn_shaking(c)) {
		conn_write(c, buf_span(&c->early));
		buf_free(&c->early);
	}
	return result;
}

void conn_finish(struct conn *c)
{
	if (c->ssl && !conn_shaking(c) && !c->error && SSL_shutdown(c->ssl) < 0)
		tls_error(NULL);
}

void conn_flush(struct conn *c)
{
	while (conn_unsent(c)) {
		ssize_t put = send(c->fd, c->out.data + c->sent, conn_unsent(c), MSG_NOSIGNAL);

		if (put < 0 && (errno == EAGAIN || errno == EINTR))
			break;
		if (put < 0) {
			/* A read would no longer see the reset. EPIPE follows a clean end. */
			if (!c->error && errno != EPIPE)
				c->error = strerror(errno);
			c->deaf = true;
		}
		c->sent = c->deaf ? c->out.len : c->sent + (size_t)put;
	}
	if (!conn_unsent(c)) {
		buf_free(&c->out);
		c->sent = 0;
	} else if (c->sent >= conn_unsent(c)) {
		buf_drop(&c->out, c->sent);
		c->sent = 0;
	}
}

size_t conn_unsent(const struct conn *c)
{
	return c->out.len - c->sent;
}

const char *conn_error(const struct conn *c)
{
	return c->error;
}

void conn_close(struct conn *c)
{
	if (c->ssl)
		SSL_set_quiet_shutdown(c->ssl, 1);
	/* TLS shares the layer below it, which would stop BIO_free_all. */
	while (c->top) {
		BIO *below = BIO_pop(c->top);

		BIO_free(c->top);
		c->top = below;
	}
	close(c->fd);
	buf_free(&c->early);
	buf_free(&c->out);
	free(c);
}
