#include "frame.h"

#include <zstd.h>

#include "base/hash.h"
#include "base/wire.h"

#define MAGIC "\xf7PSF"

/* Compression is the pipeline's largest cost, and at this level logs still shrink severalfold. */
#define LEVEL (-11)

/* A table that stays in the CPU's nearest cache, and fewer and longer matches, cost no space. */
#define HASH_LOG 12
#define MIN_MATCH 7

struct token place_token(struct place p)
{
	uint64_t words[] = { p.segment, p.offset, p.start, p.check, p.records, p.bytes };

	for (size_t i = 0; i < COUNT_OF(words); i++)
		words[i] = htole64(words[i]);
	return token_of((struct span){ (const char *)words, sizeof(words) });
}

bool place_of_token(struct span token, struct place *p)
{
	struct wire w = { .rest = token };
	uint64_t *words[] = {
		&p->segment, &p->offset, &p->start, &p->check, &p->records, &p->bytes
	};

	for (size_t i = 0; i < COUNT_OF(words); i++)
		*words[i] = wire_get(&w, 8);
	return !w.failed && !w.rest.len;
}

static uint64_t header_check(const char *header, uint64_t segment, uint64_t offset)
{
	return hash_of((struct span){ header, FRAME_HEADER - 8 }, (segment << 32) ^ offset);
}

static ZSTD_CCtx *new_packer(void)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();

	if (!context)
		die(STATUS_SYSTEM, "out of memory");
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, HASH_LOG);
	ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, MIN_MATCH);
	return context;
}

static void add_packed(struct buf *out, struct span lines)
{
	static ZSTD_CCtx *context;
	size_t bound = ZSTD_compressBound(lines.len);

	if (!context)
		context = new_packer();

	size_t len = ZSTD_compress2(context, buf_room(out, bound), bound, lines.data, lines.len);

	if (ZSTD_isError(len))
		die(STATUS_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(len));
	out->len += len;
}

void frame_pack(struct frame *f, struct place after, struct span lines, struct buf *out)
{
	buf_clear(out);
	buf_room(out, FRAME_HEADER);
	out->len = FRAME_HEADER;
	buf_add_span(out, token_span(&f->token));
	if (lines.len)
		add_packed(out, lines);

	struct span body = span_skip(buf_span(out), FRAME_HEADER);

	f->plain_len = (uint32_t)lines.len;
	f->body_len = (uint32_t)body.len;
	f->body_check = hash_of(body, 0);
	f->end = (struct place){
		.segment = after.segment,
		.start = after.offset,
		.offset = after.offset + out->len,
		.records = after.records + f->records,
		.bytes = after.bytes + (f->records ? lines.len : 0),
	};

	/* The header goes into the room that was left for it. */
	out->len = 0;
	buf_add_span(out, SPAN(MAGIC));
	wire_add(out, f->flags, 2);
	wire_add(out, f->token.len, 2);
	wire_add(out, f->body_len - f->token.len, 4);
	wire_add(out, f->plain_len, 4);
	wire_add(out, f->records, 4);
	wire_add(out, f->end.records, 8);
	wire_add(out, f->end.bytes, 8);
	wire_add(out, (uint64_t)f->taken, 8);
	wire_add(out, (uint64_t)f->arrival, 8);
	wire_add(out, f->synced, 8);
	wire_add(out, f->stream, 8);
	wire_add(out, f->body_check, 8);
	f->end.check = header_check(out->data, after.segment, after.offset);
	wire_add(out, f->end.check, 8);
	out->len += body.len;
}

bool frame_parse(struct frame *f, struct span bytes, uint64_t segment, uint64_t offset)
{
	if (bytes.len < FRAME_HEADER || !span_starts(bytes, SPAN(MAGIC)))
		return false;

	struct wire w = { .rest = span_skip(bytes, strlen(MAGIC)) };

	f->flags = (uint32_t)wire_get(&w, 2);

	uint64_t token_len = wire_get(&w, 2);
	uint64_t body_len = token_len + wire_get(&w, 4);

	f->token.len = (uint8_t)token_len;
	f->body_len = (uint32_t)body_len;
	f->plain_len = (uint32_t)wire_get(&w, 4);
	f->records = (uint32_t)wire_get(&w, 4);
	f->end.records = wire_get(&w, 8);
	f->end.bytes = wire_get(&w, 8);
	f->taken = (int64_t)wire_get(&w, 8);
	f->arrival = (int64_t)wire_get(&w, 8);
	f->synced = wire_get(&w, 8);
	f->stream = wire_get(&w, 8);
	f->body_check = wire_get(&w, 8);
	f->end.check = wire_get(&w, 8);
	f->end.segment = segment;
	f->end.start = offset;
	f->end.offset = offset + FRAME_HEADER + body_len;
	return token_len <= TOKEN_MAX && body_len <= UINT32_MAX &&
	       f->end.check == header_check(bytes.data, segment, offset);
}

size_t frame_search(struct span bytes)
{
	const char *at = memmem(bytes.data, bytes.len, MAGIC, strlen(MAGIC));

	return at ? (size_t)(at - bytes.data) : bytes.len;
}

bool frame_accept(struct frame *f, struct span body)
{
	if (body.len != f->body_len || hash_of(body, 0) != f->body_check)
		return false;
	f->token = token_of((struct span){ body.data, f->token.len });
	return true;
}

bool frame_unpack(const struct frame *f, struct span body, struct buf *lines)
{
	static ZSTD_DCtx *context;
	struct span packed = span_skip(body, f->token.len);

	if (!context && !(context = ZSTD_createDCtx()))
		die(STATUS_SYSTEM, "out of memory");
	if (ZSTD_decompressDCtx(context, buf_room(lines, f->plain_len), f->plain_len, packed.data,
	                        packed.len) != f->plain_len)
		return false;
	lines->len += f->plain_len;
	return true;
}
