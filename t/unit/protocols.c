/*
 * Properties of the syslog and Avro readers, on seeded random streams: how the bytes are divided
 * between reads changes nothing, and what is written is read back. Damage must only be refused.
 *
 * usage: protocols [ROUNDS [SEED]]
 */
#include <stdio.h>
#include <stdlib.h>

#include "text/avro_rpc.h"
#include "text/syslog.h"

static unsigned short seed[3];

#define REQUIRE(truth) ((truth) ? (void)0 : die(STATUS_BUG, "line %d: %s", __LINE__, #truth))

static size_t random_below(size_t limit)
{
	return (size_t)nrand48(seed) % limit;
}

static void add_noise(struct buf *out, size_t words)
{
	static const char *const vocabulary[] = {
		"<13>",
		"<",
		">",
		"1 ",
		"7 ",
		"25 ",
		"0",
		" ",
		"-",
		"\n",
		"\n",
		"\r",
		"\t",
		"@@",
		"%",
		"host",
		"\xff",
		"Jan  2 03:04:05 ",
		"2024-05-09T15:42:00.5Z ",
		"app[1]:",
	};

	while (words--)
		buf_add_text(out, vocabulary[random_below(COUNT_OF(vocabulary))]);
}

/* Reads as much as it can of in, describes it in log, and returns what is left. */
typedef struct span reader_fn(void *state, struct span in, struct buf *log);

static struct span read_syslog(void *state, struct span in, struct buf *log)
{
	struct syslog parsed = { 0 };
	struct span message;

	for (enum syslog_frame kind; (kind = syslog_next(state, &in, 48, &message));) {
		REQUIRE(message.len <= 48);
		buf_printf(log, "%d %d ", kind, syslog_parse(&parsed, message));
		REQUIRE(span_end(parsed.rest) == span_end(message));
		wire_add_span(log, message);
		wire_add_span(log, parsed.host);
	}
	return in;
}

static struct span read_avro(void *state, struct span in, struct buf *log)
{
	struct avro_frame *frame = state;
	struct record rec = { 0 };
	struct span error;

	while (avro_frame_read(frame, &in, MIB) == AVRO_WHOLE) {
		struct wire w = { .rest = buf_span(&frame->message) };
		uint64_t left = 0;

		avro_get_reply(w.rest, random_below(2), &error);
		if (avro_get_call(&w, !frame->serial) == AVRO_APPEND_BATCH)
			while (avro_next_item(&w, &left) && avro_get_event(&w, &rec))
				record_write(&rec, log);
	}
	record_free(&rec);
	return in;
}

/* Each read has memory of its exact size, so that a sanitizer sees a step past its end. */
static void feed(reader_fn *reader, void *state, struct span stream, size_t step, struct buf *log)
{
	for (size_t used = 0, end = 0; end < stream.len;) {
		end += step ? 1 + random_below(step) : stream.len;
		end = end < stream.len ? end : stream.len;

		char *copy = memcpy(xalloc(end - used), stream.data + used, end - used);

		used = end - reader(state, (struct span){ copy, end - used }, log).len;
		free(copy);
	}
}

static void check_syslog(void)
{
	struct buf stream = { 0 }, whole = { 0 }, trickled = { 0 };

	add_noise(&stream, 100);
	feed(read_syslog, &(struct syslog_framer){ 0 }, buf_span(&stream), 0, &whole);
	feed(read_syslog, &(struct syslog_framer){ 0 }, buf_span(&stream), 5, &trickled);
	REQUIRE(span_equal(buf_span(&whole), buf_span(&trickled)));
	buf_free(&stream);
	buf_free(&whole);
	buf_free(&trickled);
}

static void add_call(struct buf *stream, uint32_t serial, struct buf *expected)
{
	struct buf events = { 0 }, body = { 0 };
	struct record rec = { 0 };
	size_t count = random_below(4);

	for (size_t i = 0; i < count; i++) {
		body.len = 0;
		add_noise(&body, random_below(40));
		record_init(&rec, buf_span(&body));
		for (size_t n = random_below(3); n > 0; n--)
			record_append(&rec, n > 1 ? SPAN("a b") : SPAN("c"), buf_span(&body));
		record_write(&rec, expected);
		avro_add_event(&events, &rec);
	}
	avro_add_batch(stream, serial, buf_span(&events), count);
	record_free(&rec);
	buf_free(&events);
	buf_free(&body);
}

static void check_avro(void)
{
	struct buf stream = { 0 }, expected = { 0 }, got = { 0 };
	struct avro_frame frame = { 0 };

	avro_add_ping(&stream, 0);
	for (uint32_t serial = 1; serial < 6; serial++)
		add_call(&stream, serial, &expected);
	feed(read_avro, &frame, buf_span(&stream), 20, &got);
	REQUIRE(span_equal(buf_span(&expected), buf_span(&got)));
	for (int i = 0; i < 3; i++)
		stream.data[random_below(stream.len)] = (char)random_below(256);
	feed(read_avro, &frame, buf_span(&stream), 0, &got);
	buf_free(&frame.message);
	buf_free(&stream);
	buf_free(&expected);
	buf_free(&got);
}

int main(int argc, char **argv)
{
	seed[0] = (unsigned short)(argc > 2 ? strtoul(argv[2], NULL, 10) : 1);
	for (unsigned long n = argc > 1 ? strtoul(argv[1], NULL, 10) : 2000; n > 0; n--) {
		check_syslog();
		check_avro();
	}
	puts("ok 1 - syslog and Avro streams read the same however they are divided\n1..1");
	return 0;
}
