/*
 * Flume's Avro RPC, in the framing of Avro's Netty transport. A frame is a serial number and a
 * count of buffers, then each buffer after its length; the numbers are 32 bits, big-endian. The
 * buffers join into a call or its reply. The first call of a connection, and its reply, open with a
 * handshake.
 */
#pragma once

#include "text/avro.h"

/* How recv-avro's error starts when sending the same call again cannot help. */
#define AVRO_TOO_BIG "the request is too big"

/* Zeroed at the start of a connection. The caller frees message. */
struct avro_frame {
	uint32_t serial;
	struct buf message;

	bool started; /* a part of it has come */

	/* The rest is private. */
	uint32_t buffers, bytes; /* still to come */
	uint64_t size;
};

enum avro_frame_result {
	AVRO_PARTIAL,
	AVRO_WHOLE,
	AVRO_OVER_LIMIT
};

/* Takes bytes from *in, leaving fewer than 8 if it is partial. A whole one lasts until the next. */
enum avro_frame_result avro_frame_read(struct avro_frame *f, struct span *in, uint64_t limit);

enum avro_call {
	AVRO_MALFORMED,
	AVRO_PING,
	AVRO_APPEND,       /* an event follows */
	AVRO_APPEND_BATCH, /* an array of events follows */
	AVRO_OTHER_METHOD,
};

/* Reads a call up to its argument. */
enum avro_call avro_get_call(struct wire *w, bool handshake);

enum avro_reply {
	AVRO_NO_REPLY, /* malformed */
	AVRO_PONG,
	AVRO_PONG_IN_ORDER, /* the server stores a connection's calls in order; Flume does not */
	AVRO_OK,
	AVRO_FAILED,
	AVRO_ERROR, /* with a message */
};

/* handshake is true of the reply to a ping. *error lies in the message. */
enum avro_reply avro_get_reply(struct span message, bool handshake, struct span *error);

/* These append whole frames. A ping is the handshake alone. events are avro_add_event's. */
void avro_add_ping(struct buf *out, uint32_t serial);
void avro_add_batch(struct buf *out, uint32_t serial, struct span events, size_t count);
void avro_add_reply(struct buf *out, uint32_t serial, bool handshake, enum avro_reply reply,
                    const char *error);
