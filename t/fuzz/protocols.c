/* What comes in on sockets: receipts, syslog and Avro RPC. */
#include <stdlib.h>

#include "flow/link.h"
#include "fuzz.h"
#include "text/avro_rpc.h"
#include "text/syslog.h"

#define SYSLOG_LIMIT 100
#define AVRO_LIMIT (64 * KIB)

void fuzz_message(struct span input)
{
	struct buf out = { 0 };
	struct message m;

	for (ssize_t used; (used = message_decode(input, &m)) > 0;) {
		struct span bytes = { input.data, (size_t)used };

		REQUIRE(fuzz_lies_in(bytes, input) && fuzz_lies_in(m.text, bytes));
		out.len = 0;
		message_encode(&m, &out);
		REQUIRE(span_equal(buf_span(&out), bytes));
		REQUIRE(message_decode((struct span){ bytes.data, bytes.len - 1 }, &m) == 0);
		input = span_skip(input, bytes.len);
	}
	buf_free(&out);
}

/* Reads as much as it can of *in, and describes it in log. False if it would hang up. */
typedef bool reader_fn(void *state, struct span *in, struct buf *log);

static void feed(reader_fn *reader, void *state, struct span stream, size_t step, struct buf *log)
{
	bool open = true;

	for (size_t used = 0, end = 0; open && end < stream.len;) {
		end = end + step < stream.len ? end + step : stream.len;

		struct span copy = fuzz_copy((struct span){ stream.data + used, end - used });
		struct span rest = copy;

		open = reader(state, &rest, log);
		used = end - rest.len;
		free((void *)copy.data);
	}
}

/* The first byte sets the size of the reads, which must make no difference. */
static void feed_both_ways(reader_fn *reader, void *state, void *other_state, struct span input)
{
	struct wire w = { .rest = input };
	size_t step = wire_get(&w, 1) + 1;
	struct buf whole = { 0 }, pieces = { 0 };

	feed(reader, state, w.rest, w.rest.len, &whole);
	feed(reader, other_state, w.rest, step, &pieces);
	REQUIRE(span_equal(buf_span(&whole), buf_span(&pieces)));
	buf_free(&whole);
	buf_free(&pieces);
}

static bool read_syslog(void *framer, struct span *in, struct buf *log)
{
	struct syslog s = { 0 }; /* so it remembers a stamp only within one read */
	struct span message;

	for (enum syslog_frame kind; (kind = syslog_next(framer, in, SYSLOG_LIMIT, &message));) {
		bool parsed = syslog_parse(&s, message);

		REQUIRE(message.len <= SYSLOG_LIMIT);
		REQUIRE(fuzz_lies_in(s.stamp, message) && fuzz_lies_in(s.host, message));
		REQUIRE(fuzz_lies_in(s.rest, message) && span_end(s.rest) == span_end(message));
		REQUIRE(parsed ? s.priority < 192 && s.rest.len : s.rest.len == message.len);
		wire_add(log, kind, 1);
		wire_add(log, s.timed ? (uint64_t)s.wall : 0, 8);
		wire_add_span(log, message);
		wire_add_span(log, s.host);
	}
	/* A sender cannot make it hold much more than the limit. */
	REQUIRE(in->len <= SYSLOG_LIMIT + strlen("999999999 "));
	return true;
}

void fuzz_syslog(struct span input)
{
	feed_both_ways(read_syslog, &(struct syslog_framer){ 0 }, &(struct syslog_framer){ 0 },
	               input);
}

/* An event that was received can go down a pipe, and can be sent on to the next collector. */
static void check_event(struct record *rec, struct buf *log)
{
	struct buf event = { 0 }, call = { 0 }, sent = { 0 }, received = { 0 };
	struct avro_frame frame = { 0 };
	struct record again = { 0 };
	uint64_t left = 0;

	fuzz_require_round_trip(rec);
	avro_add_event(&event, rec);
	avro_add_batch(&call, 7, buf_span(&event), 1);

	struct span in = buf_span(&call);

	REQUIRE(avro_frame_read(&frame, &in, MIB) == AVRO_WHOLE && !in.len && frame.serial == 7);

	struct wire w = { .rest = buf_span(&frame.message) };

	REQUIRE(avro_get_call(&w, false) == AVRO_APPEND_BATCH && avro_next_item(&w, &left));
	REQUIRE(avro_get_event(&w, &again) && !avro_next_item(&w, &left) && !w.rest.len);
	fuzz_describe(rec, &sent);
	fuzz_describe(&again, &received);
	REQUIRE(span_equal(buf_span(&sent), buf_span(&received)));
	buf_add_span(log, buf_span(&sent));
	record_free(&again);
	buf_free(&frame.message);
	buf_free(&event);
	buf_free(&call);
	buf_free(&sent);
	buf_free(&received);
}

static void check_avro_message(struct span message, bool handshake, struct buf *log)
{
	struct wire w = { .rest = message };
	enum avro_call call = avro_get_call(&w, handshake);
	struct record rec = { 0 };
	struct span error;
	uint64_t left = 0;

	wire_add(log, call, 1);
	wire_add(log, avro_get_reply(message, handshake, &error), 1);
	REQUIRE(fuzz_lies_in(error, message));
	if (call == AVRO_APPEND && avro_get_event(&w, &rec))
		check_event(&rec, log);
	while (call == AVRO_APPEND_BATCH && avro_next_item(&w, &left) && avro_get_event(&w, &rec))
		check_event(&rec, log);
	record_free(&rec);
}

static bool read_avro(void *state, struct span *in, struct buf *log)
{
	struct avro_frame *frame = state;
	enum avro_frame_result result;

	while ((result = avro_frame_read(frame, in, AVRO_LIMIT)) == AVRO_WHOLE) {
		struct span message = fuzz_copy(buf_span(&frame->message));

		check_avro_message(message, frame->serial % 2, log);
		free((void *)message.data);
	}
	REQUIRE(result == AVRO_OVER_LIMIT || in->len < 8);
	return result != AVRO_OVER_LIMIT;
}

void fuzz_avro(struct span input)
{
	struct avro_frame a = { 0 }, b = { 0 };

	feed_both_ways(read_avro, &a, &b, input);
	buf_free(&a.message);
	buf_free(&b.message);
}
