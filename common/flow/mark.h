/* What neighbours tell each other beside the pipe. penstock-internals(7) has the protocol. */
#pragma once

#include "base/buf.h"

#define TOKEN_MAX 64

/* A source cuts its batches at about this size. */
#define BATCH_SIZE (256 * KIB)

/* A place in a stream. Only the stream's source knows what the bytes mean. */
struct token {
	uint8_t len;
	char bytes[TOKEN_MAX];
};

static inline struct span token_span(const struct token *t)
{
	return (struct span){ t->bytes, t->len };
}

static inline struct token token_of(struct span bytes)
{
	struct token t = { .len = (uint8_t)(bytes.len <= TOKEN_MAX ? bytes.len : 0) };

	if (t.len)
		memcpy(t.bytes, bytes.data, t.len);
	return t;
}

enum mark_flag {
	MARK_MORE = 1,    /* a part of a batch: the next mark goes on with it, under the same seq */
	MARK_RESTART = 2, /* the first batch after a seek, which is always accepted */
	MARK_RETIRE = 4,  /* the stream is finished for good, so its token can be forgotten */
	MARK_RESENDABLE = 8, /* the tokens were stripped, but someone upstream can send it again */
};

/* Goes downstream with each batch, also with an empty one. */
struct mark {
	uint64_t seq;    /* rises with each batch; a receipt for it covers all before */
	uint64_t stream; /* one ordered sequence; 0, with no tokens, if it cannot be sent again */
	struct token from, to;
	int64_t arrival; /* when the first spool took the records, by clock_wall, or 0 */
	uint32_t records;
	uint32_t flags;

	/* hash_of the lines with seed 0, if the sender has it at hand. In a received mark it is 0.
	 */
	uint64_t known_hash;
};

enum notice_kind {
	NOTICE_RECEIPT, /* all up to seq is durable downstream */
	NOTICE_TAKEN,   /* the reader is foreign, and has taken all up to seq (which may be 0) */
	NOTICE_UNSEEN,  /* all up to seq was empty, and no reader has shown itself */
	NOTICE_SEEK,    /* a durable stage holds token, and discards the stream until a restart */
	NOTICE_STOP,    /* a later stage has been signalled */
};

/* Goes upstream. */
struct notice {
	enum notice_kind kind;
	uint64_t seq;
	uint64_t stream;
	struct token token;
};
