/* Records, properties, templates and timestamps. */
#include <setjmp.h>
#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "fuzz.h"
#include "text/properties.h"
#include "text/template.h"
#include "text/timestamp.h"

#define YEAR_10000 INT64_C(253402300800000)

static void edit_record(struct record *r, struct wire *script)
{
	uint64_t edit = wire_get(script, 1) % 5;
	struct span name = fuzz_piece(script), value = fuzz_piece(script), found;
	struct span body = fuzz_copy(edit == 4 ? value : r->body);

	if (edit == 0) {
		record_set(r, name, value);
		REQUIRE(record_get(r, name, &found) && span_equal(found, value));
	} else if (edit == 1) {
		bool had = record_get(r, name, &found);

		record_append(r, name, value);
		REQUIRE(record_get(r, name, &found) && (had || span_equal(found, value)));
	} else if (edit == 2) {
		record_remove(r, name);
		REQUIRE(!record_get(r, name, &found));
	} else if (edit == 3) {
		record_strip(r);
	} else {
		record_set_body(r, value);
	}
	REQUIRE(span_equal(r->body, body));
	free((void *)body.data);
}

/* A line, and then edits to make to it. */
void fuzz_record(struct span input)
{
	struct wire script = { .rest = input };
	struct span line = input;
	struct record r = { 0 };
	struct buf out = { 0 };
	int64_t wall;

	record_init(&r, input);
	fuzz_require_round_trip(&r);

	span_split(&script.rest, '\n', &line);
	record_parse(&r, line);
	REQUIRE(r.has_field == record_has_field(line));
	REQUIRE(fuzz_lies_in(record_text(&r), r.body));
	REQUIRE(!record_timestamp(&r, &wall) || (wall >= 0 && wall < YEAR_10000));
	record_write(&r, &out);
	if (!r.has_field || (*line.data == '@' && line.data[2] != '.'))
		REQUIRE(out.len == line.len + 1 && span_starts(buf_span(&out), line));
	fuzz_require_round_trip(&r);
	for (int edits = 0; edits < 16 && script.rest.len; edits++) {
		edit_record(&r, &script);
		fuzz_require_round_trip(&r);
	}
	record_free(&r);
	buf_free(&out);
}

static void add_property_text(struct buf *out, struct span text)
{
	for (size_t i = 0; i < text.len; i++) {
		char byte = text.data[i];

		if (strchr("\\=:#! \t\f\r\n", byte))
			buf_printf(out, "\\u%04x", (unsigned)byte);
		else
			buf_add_byte(out, byte);
	}
}

/* Writes out what text holds, up to any error, in one spelling. */
static void respell_properties(struct span text, struct buf *out)
{
	struct properties reader = { .rest = text };
	struct property p;

	buf_add_text(out, "#\n");
	for (unsigned line = 0; properties_next(&reader, &p); line = p.line) {
		REQUIRE(p.line > line && !*span_end(p.key) && !*span_end(p.value));
		add_property_text(out, p.key);
		buf_add_byte(out, '=');
		add_property_text(out, p.value);
		buf_add_byte(out, '\n');
	}
	REQUIRE(reader.error || !reader.rest.len);
	properties_free(&reader);
}

void fuzz_properties(struct span input)
{
	struct buf first = { 0 }, second = { 0 }, crlf = { 0 };

	respell_properties(input, &first);
	respell_properties(buf_span(&first), &second);
	REQUIRE(span_equal(buf_span(&first), buf_span(&second)));

	for (size_t i = 0; i < input.len; i++) {
		if (input.data[i] == '\n' && (!i || input.data[i - 1] != '\r'))
			buf_add_byte(&crlf, '\r');
		buf_add_byte(&crlf, input.data[i]);
	}
	second.len = 0;
	respell_properties(buf_span(&crlf), &second);
	REQUIRE(span_equal(buf_span(&first), buf_span(&second)));
	buf_free(&first);
	buf_free(&second);
	buf_free(&crlf);
}

/*
 * A bad template ends a program, but must not end the fuzzer. The linker sends these two calls
 * here: one to come back from the refusal, and one to learn which template to free after it.
 */
static jmp_buf refused;
static void *first_allocation;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_xalloc(size_t size);
void *__wrap_xalloc(size_t size);
void __wrap_die_usage(const char *format, ...);

void *__wrap_xalloc(size_t size)
{
	void *memory = __real_xalloc(size);

	if (!first_allocation)
		first_allocation = memory;
	return memory;
}

void __wrap_die_usage(const char *format, ...)
{
	(void)format;
	longjmp(refused, 1);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static void quote_without_slashes(struct buf *out, struct span value)
{
	buf_add_percent(out, value, record_is_name_byte);
}

static struct template *try_template(const char *text, int64_t round)
{
	first_allocation = NULL;
	if (!setjmp(refused))
		return template_compile(text, "the input", quote_without_slashes, round);
	REQUIRE(strchr(text, '%'));
	template_free(first_allocation);
	return NULL;
}

/* A rounding, two times, a record's line and the template. */
void fuzz_template(struct span input)
{
	struct wire w = { .rest = input };
	int64_t round = (int64_t)wire_get(&w, 2) * SECOND;
	int64_t earlier = (int64_t)wire_get(&w, 6) % YEAR_10000;
	int64_t wall = earlier + (int64_t)wire_get(&w, 2);
	struct span line = fuzz_piece(&w);
	char *text = span_dup(w.rest);
	struct template *used = try_template(text, round), *fresh = try_template(text, round);
	struct buf a = { 0 }, b = { 0 };
	struct record r = { 0 };

	record_parse(&r, line);
	if (used) {
		/* What was expanded before leaves no trace. */
		template_expand(used, &r, earlier, &a);
		a.len = 0;
		REQUIRE(template_expand(used, &r, wall, &a) ==
		        template_expand(fresh, &r, wall, &b));
		REQUIRE(span_equal(buf_span(&a), buf_span(&b)));
		REQUIRE(strchr(text, '%') || span_equal(buf_span(&a), span_of(text)));
		/* No header gets past the quoting. Of the escapes, only %D makes slashes. */
		REQUIRE(strstr(text, "%D") ||
		        span_count(buf_span(&a), '/') <= span_count(span_of(text), '/'));
		template_free(used);
		template_free(fresh);
	}
	record_free(&r);
	buf_free(&a);
	buf_free(&b);
	free(text);
}

/* The C library writes the instant, in the local zone or in UTC, and both parsers must agree. */
static void require_time_read_back(int64_t wall, bool local)
{
	time_t seconds = wall / SECOND;
	struct tm tm;
	char clock[64], zone[8];
	int64_t read;

	if (wall < 0 || wall >= YEAR_10000)
		return;
	(local ? localtime_r : gmtime_r)(&seconds, &tm);
	strftime(clock, sizeof(clock), "%Y-%m-%dT%H:%M:%S", &tm);
	strftime(zone, sizeof(zone), "%z", &tm);

	char *text = xprintf("%s.%03d%s", clock, (int)(wall % SECOND), zone);

	REQUIRE(timestamp_parse_iso(span_of(text), &read) && read == wall);
	REQUIRE(timestamp_parse_format("%FT%T.%f%z", span_of(text), &read) && read == wall);
	/* With no zone, an hour that the clocks repeat is read as its first showing. */
	if (local)
		REQUIRE(timestamp_parse_iso(span_of(clock), &read) &&
		        (read == seconds * SECOND || read == seconds * SECOND - HOUR));
	free(text);
}

/* The text, and on a second line its format. */
void fuzz_timestamp(struct span input)
{
	const struct timestamp_options automatic = { 0 };
	struct span text = input, rest = input;
	int64_t wall;

	span_split(&rest, '\n', &text);

	char *format = span_dup(rest);

	if (timestamp_parse(&automatic, text, &wall))
		require_time_read_back(wall, true);
	if (timestamp_parse_format(format, text, &wall))
		require_time_read_back(wall, false);
	require_time_read_back((int64_t)wire_get(&(struct wire){ .rest = input }, 6), true);
	free(format);
}
