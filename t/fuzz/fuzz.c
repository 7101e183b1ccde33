#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static const struct {
	const char *name;
	fuzz_fn *run;
} targets[] = {
	{ "record", fuzz_record },         { "json", fuzz_json },
	{ "properties", fuzz_properties }, { "template", fuzz_template },
	{ "timestamp", fuzz_timestamp },   { "message", fuzz_message },
	{ "syslog", fuzz_syslog },         { "avro", fuzz_avro },
	{ "segment", fuzz_segment },       { "journal", fuzz_journal },
};

static fuzz_fn *choose_target(void)
{
	const char *name = getenv("FUZZ_TARGET");

	for (size_t i = 0; name && i < COUNT_OF(targets); i++)
		if (!strcmp(name, targets[i].name))
			return targets[i].run;
	die(STATUS_USAGE, "FUZZ_TARGET names no target");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static fuzz_fn *target;

	if (!target) {
		target = choose_target();
		/* A zone whose clocks change, spelt out so that it needs no database. */
		setenv("TZ", "EST5EDT,M3.2.0,M11.1.0", 1);
		tzset();
	}
	target((struct span){ (const char *)data, size });
	return 0;
}

void fuzz_fail(const char *file, int line, const char *text)
{
	fprintf(stderr, "%s:%d: not true: %s\n", file, line, text);
	abort();
}

struct span fuzz_piece(struct wire *w)
{
	size_t len = wire_get(w, 1);

	return wire_bytes(w, len < w->rest.len ? len : w->rest.len);
}

struct span fuzz_copy(struct span bytes)
{
	return (struct span){ memcpy(xalloc(bytes.len), bytes.data, bytes.len), bytes.len };
}

bool fuzz_lies_in(struct span part, struct span whole)
{
	return !part.len || (part.data >= whole.data && span_end(part) <= span_end(whole));
}

void fuzz_describe(struct record *r, struct buf *out)
{
	struct span name, value;

	wire_add_span(out, r->body);
	for (size_t at = 0; record_next_header(r, &at, &name, &value);) {
		wire_add_span(out, name);
		wire_add_span(out, value);
	}
}

void fuzz_require_round_trip(struct record *r)
{
	struct buf line = { 0 }, before = { 0 }, after = { 0 };
	struct record again = { 0 };

	record_write(r, &line);
	REQUIRE(memchr(line.data, '\n', line.len) == line.data + line.len - 1);
	record_parse(&again, (struct span){ line.data, line.len - 1 });
	fuzz_describe(r, &before);
	fuzz_describe(&again, &after);
	REQUIRE(span_equal(buf_span(&before), buf_span(&after)));
	record_free(&again);
	buf_free(&line);
	buf_free(&before);
	buf_free(&after);
}
