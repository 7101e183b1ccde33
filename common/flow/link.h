/*
 * The socket beside a pipe, on which its two ends meet and exchange messages. It never blocks.
 * Only inlets and outlets use it. penstock-internals(7) has the protocol.
 */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include "base/waiter.h"
#include "flow/mark.h"

/* Mode bits of the pipe that a writer clears at a clean end, so that they outlive its death. */
#define PIPE_HAS_MARKS S_ISVTX
#define PIPE_HAS_WRITER S_IXUSR

enum message_kind {
	/* Downstream. */
	MESSAGE_GREETING, /* marks follow; text is the head's home */
	MESSAGE_MARK,
	MESSAGE_HURRY,
	MESSAGE_ENDING,
	MESSAGE_END,

	/* Upstream: flags is an enum notice_kind, and to the token. */
	MESSAGE_NOTICE,

	/* Never sent: link_receive makes them. */
	MESSAGE_MET,
	MESSAGE_LEFT,
};

struct message {
	enum message_kind kind;
	struct mark mark;
	uint64_t length, checksum; /* of the batch's bytes */
	struct span text;
};

struct link {
	int pipe; /* or -1, if the descriptor is no pipe */
	size_t capacity;
	bool met;   /* the peer has said who it is */
	bool rival; /* another writer, or another reader, was found at this end */

	/* The rest is private. */
	bool writer, listened, closed;
	int listener, peer, claim;
	struct stat identity;
	struct buf in, out;
	size_t taken, last_len;
	uint32_t last_notice;
};

/* Does not own fd. Dies, here or later, if the peer is of another user or another version. */
void link_open(struct link *l, int fd, bool writer);

/* Stops meeting, for good. The mode bits can still be used. */
void link_close(struct link *l);

/* Whether a peer has come, even if it has yet to say who it is. */
bool link_connected(const struct link *l);

/* Queues a message for the peer, or for the first to come. Waiting receipts coalesce. */
void link_send(struct link *l, const struct message *m);

size_t link_unsent(const struct link *l);

/* Drops what is queued for a peer that has not come. */
void link_forget(struct link *l);

/* Sends what it can, and gives the next message, whose text lasts until the next call. */
bool link_receive(struct link *l, struct message *m);

void link_watch(const struct link *l, struct waiter *w);

/* Claims the sole right to send marks on the pipe, until link_close. */
bool link_claim(struct link *l);

/* Whether a living writer has that right, even one that cannot be met. */
bool link_is_claimed(const struct link *l);

bool link_has_bit(const struct link *l, mode_t bit);
void link_set_bit(const struct link *l, mode_t bit, bool on);

void message_encode(const struct message *m, struct buf *out);

/* Returns the bytes used: 0 if the message is not all there, -1 if it is none. */
ssize_t message_decode(struct span bytes, struct message *m);
