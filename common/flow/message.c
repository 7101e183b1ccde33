/* The bytes of a message. Every kind has the same fields. */
#include <limits.h>

#include "base/wire.h"
#include "flow/link.h"

#define MESSAGE_MAX (2 * PATH_MAX)

void message_encode(const struct message *m, struct buf *out)
{
	size_t start = out->len;

	wire_add(out, 0, 4);
	wire_add(out, m->kind, 1);
	wire_add(out, m->mark.flags, 4);
	wire_add(out, m->mark.seq, 8);
	wire_add(out, m->mark.stream, 8);
	wire_add(out, (uint64_t)m->mark.arrival, 8);
	wire_add(out, m->mark.records, 4);
	wire_add(out, m->length, 8);
	wire_add(out, m->checksum, 8);
	wire_add_span(out, token_span(&m->mark.from));
	wire_add_span(out, token_span(&m->mark.to));
	wire_add_span(out, m->text);

	uint32_t len = htole32((uint32_t)(out->len - start - 4));

	memcpy(out->data + start, &len, sizeof(len));
}

static struct token get_token(struct wire *w)
{
	struct span bytes = wire_span(w);

	w->failed |= bytes.len > TOKEN_MAX;
	return token_of(bytes);
}

ssize_t message_decode(struct span bytes, struct message *m)
{
	struct wire outer = { .rest = bytes };
	uint64_t len = wire_get(&outer, 4);

	if (len > MESSAGE_MAX)
		return -1;

	struct wire w = { .rest = wire_bytes(&outer, len) };

	if (outer.failed)
		return 0;

	uint64_t kind = wire_get(&w, 1);

	if (kind > MESSAGE_NOTICE)
		return -1;
	*m = (struct message){ .kind = (enum message_kind)kind };
	m->mark.flags = (uint32_t)wire_get(&w, 4);
	m->mark.seq = wire_get(&w, 8);
	m->mark.stream = wire_get(&w, 8);
	m->mark.arrival = (int64_t)wire_get(&w, 8);
	m->mark.records = (uint32_t)wire_get(&w, 4);
	m->length = wire_get(&w, 8);
	m->checksum = wire_get(&w, 8);
	m->mark.from = get_token(&w);
	m->mark.to = get_token(&w);
	m->text = wire_span(&w);
	return w.failed || w.rest.len ? -1 : (ssize_t)(len + 4);
}
