/*
 * A connected socket with any layers of TLS and deflate on it. It never blocks: what is written
 * waits in memory until conn_flush gets it out, and reading only ever waits for POLLIN.
 */
#pragma once

#include "base/buf.h"
#include "net/tls.h"

struct conn;

enum conn_read {
	CONN_WAIT, /* until the socket is readable */
	CONN_MORE, /* read again without waiting: a layer may be holding bytes */
	CONN_END,
	CONN_CUT,    /* a reset, or an end that TLS did not announce */
	CONN_FAILED, /* a layer refused what came */
};

/* It owns fd, which is non-blocking. */
struct conn *conn_open(int fd);

/* Each layer goes on top of the last, before any reading or writing. host is tls_session's. */
void conn_add_tls(struct conn *c, SSL_CTX *context, const char *host);

/* One zlib stream each way. If optional, it is used only if the other side starts with one. */
void conn_add_deflate(struct conn *c, int level, bool optional);

/* Appends up to limit bytes, whatever the result. Flush afterwards: TLS may have an answer. */
enum conn_read conn_read(struct conn *c, struct buf *in, size_t limit);

void conn_write(struct conn *c, struct span bytes);

/* Tells a TLS peer that nothing more will be written. */
void conn_finish(struct conn *c);

/* Once the other side cannot be written to, it discards. What was sent may still be read. */
void conn_flush(struct conn *c);

/* How many bytes are waiting for POLLOUT. */
size_t conn_unsent(const struct conn *c);

/* Whether a TLS handshake is unfinished. */
bool conn_shaking(const struct conn *c);

/* The cause of CONN_CUT or CONN_FAILED. */
const char *conn_error(const struct conn *c);

void conn_close(struct conn *c);
