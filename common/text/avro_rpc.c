#include "text/avro_rpc.h"

#define HASH_SIZE 16
#define IN_ORDER SPAN("penstock.in-order")

/* The fields of a union with null. */
enum {
	ABSENT,
	PRESENT
};

enum {
	MATCH_BOTH,
	MATCH_CLIENT,
	MATCH_NONE
};
enum {
	FLUME_OK,
	FLUME_FAILED
};

#define PROTOCOL                                                                                   \
	"{\"protocol\":\"AvroSourceProtocol\",\"namespace\":\"org.apache.flume.source.avro\","     \
	"\"types\":[{\"type\":\"enum\",\"name\":\"Status\",\"symbols\":[\"OK\",\"FAILED\","        \
	"\"UNKNOWN\"]},{\"type\":\"record\",\"name\":\"AvroFlumeEvent\",\"fields\":[{\"name\":"    \
	"\"headers\",\"type\":{\"type\":\"map\",\"values\":\"string\"}},{\"name\":\"body\","       \
	"\"type\":\"bytes\"}]}],\"messages\":{\"append\":{\"request\":[{\"name\":\"event\","       \
	"\"type\":\"AvroFlumeEvent\"}],\"response\":\"Status\"},\"appendBatch\":{\"request\":"     \
	"[{\"name\":\"events\",\"type\":{\"type\":\"array\",\"items\":\"AvroFlumeEvent\"}}],"      \
	"\"response\":\"Status\"}}}"
#define PROTOCOL_MD5 "\x30\xda\x54\x05\x9d\xf7\x2d\x95\x84\xb8\x67\xd5\x20\x2e\x20\x69"

static uint32_t take_be32(struct span *in)
{
	uint32_t big;

	memcpy(&big, in->data, sizeof(big));
	*in = span_skip(*in, sizeof(big));
	return be32toh(big);
}

enum avro_frame_result avro_frame_read(struct avro_frame *f, struct span *in, uint64_t limit)
{
	if (!f->started) {
		buf_clear(&f->message);
		if (in->len < 8)
			return AVRO_PARTIAL;
		f->serial = take_be32(in);
		f->buffers = take_be32(in);
		f->size = (uint64_t)f->buffers * 4;
		f->started = true;
	}
	while (f->size <= limit) {
		size_t len = in->len < f->bytes ? in->len : f->bytes;

		buf_add(&f->message, in->data, len);
		*in = span_skip(*in, len);
		f->bytes -= (uint32_t)len;
		if (!f->bytes && !f->buffers) {
			f->started = false;
			return AVRO_WHOLE;
		}
		if (f->bytes || in->len < 4)
			return AVRO_PARTIAL;
		f->size += f->bytes = take_be32(in);
		f->buffers--;
	}
	return AVRO_OVER_LIMIT;
}

static bool is_present(struct wire *w)
{
	int64_t branch = avro_get_long(w);

	w->failed |= branch != ABSENT && branch != PRESENT;
	return branch == PRESENT;
}

/* Returns whether IN_ORDER is among its keys. */
static bool skip_metadata(struct wire *w)
{
	bool in_order = false;

	for (uint64_t left = 0; avro_next_item(w, &left); avro_get_bytes(w))
		in_order |= span_equal(avro_get_bytes(w), IN_ORDER);
	return in_order;
}

enum avro_call avro_get_call(struct wire *w, bool handshake)
{
	/* Flume's protocol has never changed, but its text and so its hash vary between builds. */
	if (handshake) {
		wire_bytes(w, HASH_SIZE);
		if (is_present(w))
			avro_get_bytes(w);
		wire_bytes(w, HASH_SIZE);
		if (is_present(w))
			skip_metadata(w);
	}
	skip_metadata(w);

	struct span method = avro_get_bytes(w);

	if (w->failed)
		return AVRO_MALFORMED;
	if (span_equal(method, SPAN("appendBatch")))
		return AVRO_APPEND_BATCH;
	if (span_equal(method, SPAN("append")))
		return AVRO_APPEND;
	return method.len ? AVRO_OTHER_METHOD : AVRO_PING;
}

static enum avro_reply get_pong(struct wire *w)
{
	int64_t match = avro_get_long(w);

	if (is_present(w))
		avro_get_bytes(w);
	if (is_present(w))
		wire_bytes(w, HASH_SIZE);

	bool in_order = is_present(w) && skip_metadata(w);

	if (w->failed || (match != MATCH_BOTH && match != MATCH_CLIENT))
		return AVRO_NO_REPLY;
	return in_order ? AVRO_PONG_IN_ORDER : AVRO_PONG;
}

enum avro_reply avro_get_reply(struct span message, bool handshake, struct span *error)
{
	struct wire w = { .rest = message };

	*error = SPAN("");
	if (handshake)
		return get_pong(&w);
	skip_metadata(&w);

	bool is_error = wire_get(&w, 1);
	int64_t value = avro_get_long(&w);

	if (is_error)
		*error = avro_get_bytes(&w);
	if (w.failed)
		return AVRO_NO_REPLY;
	if (is_error)
		return AVRO_ERROR;
	return value == FLUME_OK ? AVRO_OK : AVRO_FAILED;
}

/* A frame of one buffer. The result is for end_frame. */
static size_t begin_frame(struct buf *out, uint32_t serial)
{
	uint32_t head[] = { htobe32(serial), htobe32(1), 0 };

	buf_add(out, head, sizeof(head));
	return out->len;
}

static void end_frame(struct buf *out, size_t start)
{
	uint32_t len = htobe32((uint32_t)(out->len - start));

	memcpy(out->data + start - sizeof(len), &len, sizeof(len));
}

static void add_method(struct buf *out, struct span name)
{
	avro_add_long(out, 0); /* no metadata */
	avro_add_bytes(out, name);
}

void avro_add_ping(struct buf *out, uint32_t serial)
{
	size_t start = begin_frame(out, serial);

	buf_add_span(out, SPAN(PROTOCOL_MD5));
	avro_add_long(out, PRESENT);
	avro_add_bytes(out, SPAN(PROTOCOL));
	buf_add_span(out, SPAN(PROTOCOL_MD5));
	avro_add_long(out, ABSENT);
	add_method(out, SPAN(""));
	end_frame(out, start);
}

void avro_add_batch(struct buf *out, uint32_t serial, struct span events, size_t count)
{
	size_t start = begin_frame(out, serial);

	add_method(out, SPAN("appendBatch"));
	if (count)
		avro_add_long(out, (int64_t)count);
	buf_add_span(out, events);
	avro_add_long(out, 0);
	end_frame(out, start);
}

static void add_handshake_reply(struct buf *out, bool in_order)
{
	avro_add_long(out, MATCH_BOTH);
	avro_add_long(out, ABSENT); /* our protocol */
	avro_add_long(out, ABSENT); /* its hash */
	avro_add_long(out, in_order ? PRESENT : ABSENT);
	if (in_order) {
		avro_add_long(out, 1);
		avro_add_bytes(out, IN_ORDER);
		avro_add_bytes(out, SPAN(""));
		avro_add_long(out, 0);
	}
}

void avro_add_reply(struct buf *out, uint32_t serial, bool handshake, enum avro_reply reply,
                    const char *error)
{
	size_t start = begin_frame(out, serial);

	if (handshake)
		add_handshake_reply(out, reply == AVRO_PONG_IN_ORDER);
	if (reply >= AVRO_OK) {
		avro_add_long(out, 0); /* no metadata */
		buf_add_byte(out, (char)(reply == AVRO_ERROR));
		/* For an error, 0 chooses a string among the kinds that a call can have. */
		avro_add_long(out, reply == AVRO_FAILED ? FLUME_FAILED : FLUME_OK);
	}
	if (reply == AVRO_ERROR)
		avro_add_bytes(out, span_of(error));
	end_frame(out, start);
}
