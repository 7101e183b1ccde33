/* One collector: the connection to it, the calls that it has yet to answer, and its back-off. */
#pragma once

#include "base/queue.h"
#include "flow/sender.h"
#include "net/address.h"
#include "net/conn.h"
#include "text/avro_rpc.h"

#define WINDOW_IN_ORDER 256

struct collector_options {
	SSL_CTX *tls;         /* or NULL */
	const char *tls_name; /* if it is not the host's */
	int level;            /* of deflate, or -1 for none */
	bool deflate_outside; /* of TLS */
	int64_t timeout;
	uint64_t window; /* 0 for the most that keeps records in order */
};

struct collector {
	const struct collector_options *options;
	struct address address;
	struct retry retry; /* it has failures from its last trouble until it next stores a batch */

	/* The rest is private. */
	enum {
		CLOSED,
		CONNECTING,
		GREETING,
		OPEN
	} phase;
	struct addrinfo *addresses, *trying;
	int fd;
	struct conn *conn;
	struct buf in;
	struct avro_frame frame;
	struct queue calls;
	uint32_t serial;
	uint64_t window, window_max; /* it grows while all goes well */
	int64_t heard;
};

void collector_init(struct collector *c, const char *address, const struct collector_options *o);

/* Whether it can take a parcel now. Asking makes it connect, once its back-off is over. */
bool collector_ready(struct collector *c);

void collector_send(struct collector *c, struct parcel *p);
void collector_pump(struct collector *c);
void collector_watch(struct collector *c, struct waiter *w);

/* Parcels that are out are not handed back. */
void collector_free(struct collector *c);
