/*
 * What the receivers share: the listening sockets, the event loop, the batches, the limits on
 * connections, time and memory, and answers that wait for their receipts. A process has one server:
 *
 *	server_open(&options); listen, through stream.h, datagram.h or server_listen; server_run();
 */
#pragma once

#include <event2/event.h>
#include <event2/listener.h>
#include <sys/queue.h>

#include "base/cli.h"
#include "base/clock.h"
#include "net/address.h"
#include "net/tls.h"
#include "text/record.h"

struct server_options {
	uint64_t max_size; /* of a line, a message or a request */
	uint64_t max_connections;
	int64_t idle;
	const char *peer_header, *port_header;
	struct tls_files tls;
};

#define SERVER_DEFAULTS(size)                                                                      \
	{                                                                                          \
		.max_size = (size), .max_connections = 4096                                        \
	}

/* clang-format off */
#define SERVER_OPTIONS(o, size_help) \
	CLI_SIZE(0, "max-size", &(o).max_size, size_help), \
	CLI_NUMBER(0, "max-connections", &(o).max_connections, "have further senders wait (4096)"), \
	CLI_DURATION(0, "idle", &(o).idle, "close a connection that is silent this long (never)"), \
	CLI_TEXT(0, "peer-header", "NAME", &(o).peer_header, "put the sender's address in a header"), \
	CLI_TEXT(0, "port-header", "NAME", &(o).port_header, "put the local port in a header"), \
	CLI_TEXT(0, "tls-cert", "FILE", &(o).tls.cert, "serve TLS with this certificate chain"), \
	CLI_TEXT(0, "tls-key", "FILE", &(o).tls.key, "its key (in the certificate's file)"), \
	CLI_TEXT(0, "tls-ca", "FILE", &(o).tls.ca, "require client certificates signed by these")
/* clang-format on */

/* A sender. For a connection, the transport keeps the middle fields current. */
struct peer {
	char host[INET6_ADDRSTRLEN];
	char port[6]; /* ours */

	int64_t heard; /* when it last made progress, by clock_now */
	bool midway;   /* in a request or a handshake, which must not stall */
	bool waiting;  /* for the server, so that its silence is not its own fault */

	/*
	 * Stops reading for good, and calls peer_leave now or once the last answer is written. A
	 * second call does not wait for the writing.
	 */
	void (*drop)(struct peer *p, const char *why);

	/* The rest is private. */
	size_t held;
	TAILQ_ENTRY(peer) all;
};

/* Read-only, and set by server_open. */
extern struct server {
	struct server_options options;
	struct event_base *base;
	SSL_CTX *tls; /* or NULL */
	bool stopping;
} server;

/* Call it right after the command line is read: it meets the reader. */
void server_open(const struct server_options *options);

/* Passes each socket bound to the [HOST:]PORT operands to use, which then owns it. Dies if it
 * fails. */
void server_bind(struct cli_list addresses, int type, void (*use)(int fd));

/* Accepts connections on a bound socket, up to the limit. With no callback, the caller sets
 * one, and frees the result after server_run. */
struct evconnlistener *server_listen(int fd, evconnlistener_cb accepted);

/* What the loop does for a transport. */
struct server_hooks {
	/* Before each wait: goes on with what had to pause. True if it could do more at once. */
	bool (*turn)(void);

	/* After the last read: frees what the transport has, apart from its peers. */
	void (*finish)(void);
};

void server_add_hooks(const struct server_hooks *hooks);

/* Asks for a turn. */
void server_wake(void);

/* Serves until a stop. All peers are gone when it returns; server_close gives the exit status. */
void server_run(void);
int server_close(void);

/* Whether to read more from senders that can be made to wait. */
bool server_has_room(void);

/* For those that cannot: whether too much is unacknowledged, and for how long the oldest has been.
 */
bool server_is_full(void);
int64_t server_lag(void);

/* The records added since the last commit or rollback are a unit, which no batch divides. */
void server_add(struct record *rec, const struct peer *from);
void server_commit(void);
void server_rollback(void);

/* Keeps bytes that are no whole record in the rejects. */
void server_reject(struct span bytes, const struct peer *from, const char *reason);

/*
 * Commits, and calls answer once all so far is durable downstream, or with stored false if it never
 * will be. Answers come in order, and never from within this call.
 */
void server_await(void (*answer)(void *arg, size_t note, bool stored), void *arg, size_t note);

/* Counts and reports a sender's fault. A flood of them is only counted. */
PRINTF_LIKE(2) void peer_complain(const struct peer *p, const char *format, ...);

void peer_join(struct peer *p);
void peer_leave(struct peer *p);

/* Says how much unfinished input p holds. When all hold too much, the largest are dropped later. */
void peer_hold(struct peer *p, size_t bytes);
