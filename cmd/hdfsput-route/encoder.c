/* Needs: libzstd zlib snappy */
/*
 * A SequenceFile's records are staged as an uncompressed file holds them: the length of key and
 * value, the length of the key, the key, the value. With a codec they are regrouped into blocks.
 */
#include "encoder.h"

#include <endian.h>
#include <errno.h>
#include <snappy-c.h>
#include <stdlib.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/hash.h"
#include "base/io.h"

#define READ_SIZE (256 * KIB)
#define ZSTD_LEVEL 1
#define GZIP_LEVEL 1

/* Hadoop's reader needs each piece to fit its buffer, which is 256 KiB unless it is configured. */
#define SNAPPY_PIECE (64 * KIB)

#define KEY_SIZE 8
#define RECORD_HEAD 8
#define SYNC_INTERVAL (100 * KIB)
#define SEQUENCE_BLOCK (1000 * KIB)

const char *const encoder_format_names[] = { "text", "sequence", "sequence-text", NULL };
const char *const encoder_codec_names[] = { "none", "zstd", "gzip", "snappy", NULL };

static const struct {
	const char *suffix, *class;
} codecs[] = {
	[CODEC_NONE] = { "", NULL },
	[CODEC_ZSTD] = { ".zst", "org.apache.hadoop.io.compress.ZStandardCodec" },
	[CODEC_GZIP] = { ".gz", "org.apache.hadoop.io.compress.GzipCodec" },
	[CODEC_SNAPPY] = { ".snappy", "org.apache.hadoop.io.compress.SnappyCodec" },
};

const char *encoder_suffix(struct encoding e)
{
	/* A SequenceFile names its codec inside. */
	return e.format == FORMAT_TEXT ? codecs[e.codec].suffix : "";
}

static void add_big_endian(struct buf *out, uint64_t value, size_t width)
{
	uint64_t big = htobe64(value);

	buf_add(out, (const char *)&big + sizeof(big) - width, width);
}

static uint32_t int_at(const char *at)
{
	uint32_t big;

	memcpy(&big, at, sizeof(big));
	return be32toh(big);
}

/* Hadoop's VInt: one byte up to 127, or else a byte that tells how many follow. */
static size_t vint_size(uint32_t value)
{
	return value < 128 ? 1 : 5 - __builtin_clz(value) / 8;
}

static void add_vint(struct buf *out, uint32_t value)
{
	size_t follow = vint_size(value) - 1;

	buf_add_byte(out, (char)(follow ? 0x90 - follow : value));
	add_big_endian(out, value, follow);
}

static void add_counted(struct buf *out, struct span bytes)
{
	add_vint(out, bytes.len);
	buf_add_span(out, bytes);
}

void encoder_stage_pair(enum encoder_format format, struct buf *out, struct span body, int64_t time)
{
	bool is_text = format == FORMAT_SEQUENCE_TEXT;

	add_big_endian(out, KEY_SIZE + (is_text ? vint_size(body.len) : 4) + body.len, 4);
	add_big_endian(out, KEY_SIZE, 4);
	add_big_endian(out, time, KEY_SIZE);
	if (is_text)
		add_vint(out, body.len);
	else
		add_big_endian(out, body.len, 4);
	buf_add_span(out, body);
}

struct encoder {
	struct encoding encoding;
	int in, out;
	uint64_t length, offset, written;
	struct buf input, output;
	ZSTD_CCtx *zstd;
	z_stream gzip;

	uint64_t sync[2];
	uint32_t count; /* of the records in columns */
	struct buf columns[4], packed;
};

enum {
	KEY_LENGTHS,
	KEYS,
	VALUE_LENGTHS,
	VALUES
};

static void pack_zstd(struct encoder *e, struct buf *out, struct span bytes, bool last)
{
	ZSTD_inBuffer from = { bytes.data, bytes.len, 0 };
	size_t left;

	do {
		ZSTD_outBuffer to = { buf_room(out, READ_SIZE), READ_SIZE, 0 };

		left = ZSTD_compressStream2(e->zstd, &to, &from,
		                            last ? ZSTD_e_end : ZSTD_e_continue);
		if (ZSTD_isError(left))
			die(STATUS_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(left));
		out->len += to.pos;
	} while (last ? left > 0 : from.pos < from.size);
}

static void pack_gzip(struct encoder *e, struct buf *out, struct span bytes, bool last)
{
	e->gzip.next_in = (const Bytef *)bytes.data;
	e->gzip.avail_in = bytes.len;
	do {
		e->gzip.next_out = (Bytef *)buf_room(out, READ_SIZE);
		e->gzip.avail_out = READ_SIZE;
		deflate(&e->gzip, last ? Z_FINISH : Z_NO_FLUSH);
		out->len += READ_SIZE - e->gzip.avail_out;
	} while (!e->gzip.avail_out);
	if (last)
		deflateReset(&e->gzip);
}

/* Hadoop's framing, not snappy's own: the plain length, the packed length, a raw snappy block. */
static void pack_snappy(struct buf *out, struct span bytes)
{
	while (bytes.len) {
		size_t piece = bytes.len < SNAPPY_PIECE ? bytes.len : SNAPPY_PIECE;
		size_t size = snappy_max_compressed_length(piece);

		if (snappy_compress(bytes.data, piece, buf_room(out, 8 + size) + 8, &size))
			die(STATUS_BUG, "cannot compress with snappy");
		add_big_endian(out, piece, 4);
		add_big_endian(out, size, 4);
		out->len += size;
		bytes = span_skip(bytes, piece);
	}
}

/* Appends the next part of a compressed stream. After the last part, another stream begins. */
static void pack(struct encoder *e, struct buf *out, struct span bytes, bool last)
{
	switch (e->encoding.codec) {
	case CODEC_NONE:
		buf_add_span(out, bytes);
		break;
	case CODEC_ZSTD:
		pack_zstd(e, out, bytes, last);
		break;
	case CODEC_GZIP:
		pack_gzip(e, out, bytes, last);
		break;
	case CODEC_SNAPPY:
		pack_snappy(out, bytes);
		break;
	}
}

static void start_codec(struct encoder *e)
{
	if (e->encoding.codec == CODEC_ZSTD) {
		if (!(e->zstd = ZSTD_createCCtx()))
			die(STATUS_SYSTEM, "out of memory");
		ZSTD_CCtx_setParameter(e->zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
		ZSTD_CCtx_setParameter(e->zstd, ZSTD_c_checksumFlag, 1);
		if (e->encoding.format == FORMAT_TEXT)
			ZSTD_CCtx_setPledgedSrcSize(e->zstd, e->length);
	}
	/* The 16 asks for gzip's header and trailer. */
	if (e->encoding.codec == CODEC_GZIP &&
	    deflateInit2(&e->gzip, GZIP_LEVEL, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY))
		die(STATUS_SYSTEM, "out of memory");
}

static void add_sequence_header(struct encoder *e)
{
	const char *codec = codecs[e->encoding.codec].class;

	/* The marker must not occur in the records, which cannot hold their own hash. */
	e->sync[0] = htole64(hash_of(buf_span(&e->input), e->length));
	e->sync[1] = htole64(hash_of(buf_span(&e->input), ~e->length));

	buf_add_span(&e->output, SPAN("SEQ\6"));
	add_counted(&e->output, SPAN("org.apache.hadoop.io.LongWritable"));
	add_counted(&e->output, e->encoding.format == FORMAT_SEQUENCE_TEXT
	                                ? SPAN("org.apache.hadoop.io.Text")
	                                : SPAN("org.apache.hadoop.io.BytesWritable"));
	buf_add_byte(&e->output, codec != NULL); /* compressed */
	buf_add_byte(&e->output, codec != NULL); /* by the block */
	if (codec)
		add_counted(&e->output, span_of(codec));
	add_big_endian(&e->output, 0, 4); /* no metadata */
	buf_add(&e->output, e->sync, sizeof(e->sync));
}

/* A reader that is given the middle of a file starts at the next of these. */
static void add_sync(struct encoder *e)
{
	add_big_endian(&e->output, UINT32_MAX, 4);
	buf_add(&e->output, e->sync, sizeof(e->sync));
}

static void end_block(struct encoder *e)
{
	if (!e->count)
		return;
	add_sync(e);
	add_vint(&e->output, e->count);
	e->count = 0;
	for (size_t i = 0; i < COUNT_OF(e->columns); i++) {
		pack(e, &e->packed, buf_span(&e->columns[i]), true);
		add_counted(&e->output, buf_span(&e->packed));
		e->columns[i].len = e->packed.len = 0;
	}
}

static void add_to_block(struct encoder *e, struct span pair)
{
	add_vint(&e->columns[KEY_LENGTHS], KEY_SIZE);
	buf_add(&e->columns[KEYS], pair.data, KEY_SIZE);
	add_vint(&e->columns[VALUE_LENGTHS], pair.len - KEY_SIZE);
	buf_add_span(&e->columns[VALUES], span_skip(pair, KEY_SIZE));
	e->count++;
	if (e->columns[KEYS].len + e->columns[VALUES].len >= SEQUENCE_BLOCK)
		end_block(e);
}

/* Takes the whole records out of input. False if it holds something else. */
static bool add_records(struct encoder *e, bool last)
{
	struct span rest = buf_span(&e->input);
	size_t unsynced = SYNC_INTERVAL * (e->offset > READ_SIZE);

	while (rest.len >= RECORD_HEAD) {
		size_t size = int_at(rest.data);

		if (size <= KEY_SIZE || int_at(rest.data + 4) != KEY_SIZE)
			return false;
		if (size > rest.len - RECORD_HEAD)
			break;
		if (e->encoding.codec != CODEC_NONE) {
			add_to_block(e, (struct span){ rest.data + RECORD_HEAD, size });
		} else {
			if (unsynced >= SYNC_INTERVAL) {
				add_sync(e);
				unsynced = 0;
			}
			buf_add(&e->output, rest.data, RECORD_HEAD + size);
			unsynced += RECORD_HEAD + size;
		}
		rest = span_skip(rest, RECORD_HEAD + size);
	}
	if (rest.len < e->input.len)
		buf_drop(&e->input, e->input.len - rest.len);
	if (last)
		end_block(e);
	return !last || !rest.len;
}

static int encode_next(struct encoder *e)
{
	size_t want = e->length - e->offset < READ_SIZE ? e->length - e->offset : READ_SIZE;
	ssize_t got = io_read_at(e->in, &e->input, want, e->offset);

	if (got < 0)
		return -1;
	if ((size_t)got < want)
		return errno = EBADMSG, -1;
	if (!e->offset && e->encoding.format != FORMAT_TEXT)
		add_sequence_header(e);
	e->offset += want;
	if (e->encoding.format == FORMAT_TEXT) {
		pack(e, &e->output, buf_span(&e->input), e->offset == e->length);
		e->input.len = 0;
	} else if (!add_records(e, e->offset == e->length)) {
		return errno = EBADMSG, -1;
	}
	if (io_write(e->out, e->output.data, e->output.len) < 0)
		return -1;
	e->written += e->output.len;
	e->output.len = 0;
	return 0;
}

int64_t encoder_run(struct encoding encoding, int in, uint64_t length, int out)
{
	struct encoder e = { .encoding = encoding, .in = in, .out = out, .length = length };
	int result;

	start_codec(&e);
	do
		result = encode_next(&e);
	while (!result && e.offset < length);

	int cause = errno;

	ZSTD_freeCCtx(e.zstd);
	deflateEnd(&e.gzip);
	for (size_t i = 0; i < COUNT_OF(e.columns); i++)
		buf_free(&e.columns[i]);
	buf_free(&e.packed);
	buf_free(&e.input);
	buf_free(&e.output);
	errno = cause;
	return result ? -1 : (int64_t)e.written;
}
