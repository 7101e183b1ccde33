/*
 * File formats. Records are staged uncompressed, in a form that can be cut after any of them, and
 * the staged bytes are encoded once, when the file is complete. Any thread may call these.
 */
#pragma once

#include "base/buf.h"

/* Journals hold these values. */
enum encoder_format {
	FORMAT_TEXT,     /* a line for each body */
	FORMAT_SEQUENCE, /* SequenceFile of LongWritable and BytesWritable, as Flume's default */
	FORMAT_SEQUENCE_TEXT, /* of LongWritable and Text, as Flume's writeFormat=Text */
};

enum encoder_codec {
	CODEC_NONE,
	CODEC_ZSTD,
	CODEC_GZIP,
	CODEC_SNAPPY
};

/* For cli_choose: text, sequence, sequence-text; and none, zstd, gzip, snappy. */
extern const char *const encoder_format_names[];
extern const char *const encoder_codec_names[];

struct encoding {
	enum encoder_format format;
	enum encoder_codec codec;
};

/* Whether the staged bytes are already the file, so that encoder_run is not needed. */
static inline bool encoder_is_plain(struct encoding e)
{
	return e.format == FORMAT_TEXT && e.codec == CODEC_NONE;
}

/* What the name must end with for Hadoop to read the file: ".zst", ".gz", ".snappy" or "". */
const char *encoder_suffix(struct encoding e);

void encoder_stage_pair(enum encoder_format format, struct buf *out, struct span body,
                        int64_t time);

/* Appends a record's staged form. time is its event time, which only a SequenceFile keeps. */
static inline void encoder_stage(enum encoder_format format, struct buf *out, struct span body,
                                 int64_t time)
{
	if (format != FORMAT_TEXT) {
		encoder_stage_pair(format, out, body, time);
		return;
	}
	buf_add_span(out, body);
	buf_add_byte(out, '\n');
}

/*
 * Encodes the first length bytes of in, writing at out's current offset without a sync. Returns the
 * bytes written, or -1 with the cause in errno: EBADMSG if in is short or was not staged in this
 * format. The same input always gives the same output.
 */
int64_t encoder_run(struct encoding e, int in, uint64_t length, int out);
