/* A server's TCP connections: TLS, buffering, taking turns when room is short, and replies. */
#pragma once

#include "net/server.h"

struct stream {
	struct peer peer;
	void *state; /* the protocol's, zeroed at first */
	size_t seen; /* how many bytes at the front of the input the last take left there */
	size_t kept; /* the protocol's count of unfinished input that it has moved into state */
};

struct stream_protocol {
	/*
	 * Adds the whole records at the front of in, and returns how many bytes it has used. The
	 * rest comes again with more behind it, so the protocol must bound it.
	 */
	size_t (*take)(struct stream *s, struct span in);

	/* Called once, with the rest. cut is NULL if the sender ended cleanly, or else the cause.
	 */
	void (*end)(struct stream *s, struct span rest, const char *cut);

	size_t state_size;
	bool deflate;  /* a sender may start a zlib stream, inside TLS or around it */
	bool requests; /* unfinished input must not stall */
};

void stream_listen(struct cli_list addresses, const struct stream_protocol *protocol);

/* Within take or end: where to append replies. They go once all added so far is durable. */
struct buf *stream_replies(struct stream *s);

/* Within take: reports why, takes no more, and closes after the replies. */
void stream_refuse(struct stream *s, const char *why);
