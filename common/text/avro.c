#include "text/avro.h"

#define LONG_BYTES_MAX 10

void avro_add_long(struct buf *out, int64_t value)
{
	uint64_t zigzag = value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
	char *at = buf_room(out, LONG_BYTES_MAX);

	for (; zigzag > 0x7f; zigzag >>= 7)
		*at++ = (char)(zigzag | 0x80);
	*at++ = (char)zigzag;
	out->len = (size_t)(at - out->data);
}

int64_t avro_get_long(struct wire *w)
{
	uint64_t zigzag = 0;

	for (size_t i = 0; i < LONG_BYTES_MAX && i < w->rest.len && !w->failed; i++) {
		unsigned char byte = (unsigned char)w->rest.data[i];

		zigzag |= (uint64_t)(byte & 0x7f) << (7 * i);
		if (byte < 0x80) {
			w->rest = span_skip(w->rest, i + 1);
			return (int64_t)(zigzag & 1 ? ~(zigzag >> 1) : zigzag >> 1);
		}
	}
	w->failed = true;
	return 0;
}

void avro_add_bytes(struct buf *out, struct span bytes)
{
	avro_add_long(out, (int64_t)bytes.len);
	buf_add_span(out, bytes);
}

struct span avro_get_bytes(struct wire *w)
{
	uint64_t len = (uint64_t)avro_get_long(w);

	if (len > w->rest.len)
		w->failed = true;
	return wire_bytes(w, (size_t)len);
}

bool avro_next_item(struct wire *w, uint64_t *left)
{
	if (!*left) {
		int64_t count = avro_get_long(w);

		/* A negative count is followed by the block's size, for readers that skip it. */
		if (count < 0)
			avro_get_long(w);
		*left = count < 0 ? -(uint64_t)count : (uint64_t)count;
	}
	if (!*left || w->failed)
		return false;
	--*left;
	return true;
}

void avro_add_event(struct buf *out, struct record *rec)
{
	struct span name, value;

	/* A block for each header, so that they need not be counted first. */
	for (size_t at = 0; record_next_header(rec, &at, &name, &value);) {
		avro_add_long(out, 1);
		avro_add_bytes(out, name);
		avro_add_bytes(out, value);
	}
	avro_add_long(out, 0);
	avro_add_bytes(out, rec->body);
}

bool avro_get_event(struct wire *w, struct record *rec)
{
	struct wire headers = *w;
	uint64_t left = 0;

	/* A record starts from its body, which comes last. */
	while (avro_next_item(w, &left)) {
		avro_get_bytes(w);
		avro_get_bytes(w);
	}
	record_init(rec, avro_get_bytes(w));
	if (w->failed)
		return false;
	while (avro_next_item(&headers, &left)) {
		struct span name = avro_get_bytes(&headers);

		record_append(rec, name, avro_get_bytes(&headers));
	}
	return true;
}
