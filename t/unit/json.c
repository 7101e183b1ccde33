/*
 * Properties of the JSON scanner, on seeded random texts and on damaged copies of them: every CPU's
 * scanner agrees with the portable one, with a plain reading of RFC 8259, and with libjq.
 *
 * usage: json [ROUNDS [SEED]]
 */
/* Needs: libjq */
#include <stdio.h>
#include <stdlib.h>

#include "text/jq_value.h"
#include "text/json_scan.h"

static unsigned short seed[3];
static struct span subject;

#define EXPECT(truth)                                                                              \
	((truth) ? (void)0                                                                         \
	         : die(STATUS_BUG, "line %d: %s: %.*s", __LINE__, #truth, SPAN_ARGS(subject)))
#define PICK(choices) ((choices)[below(COUNT_OF(choices))])

static size_t below(size_t limit)
{
	return (size_t)nrand48(seed) % limit;
}

static const char *const keys[] = { "\"a\"",        "\"b\"",     "\"ab\"", "\"\"",
	                            "\"\\u0061\"",  "\"a\\\"\"", "\"é\"",  "\"\\u00E9\"",
	                            "\"a\\u0062\"", "\"\\\\\"" };

static void add_space(struct buf *out)
{
	for (size_t n = below(6) ? 0 : below(30) ? below(3) : below(140); n; n--)
		buf_add_byte(out, "  \t\r\n"[below(5)]);
}

static void add_string(struct buf *out)
{
	static const char *const pieces[] = {
		"a",   "u",   "plain text ",  "\\\\",    "\\\\\\\\\\\\", "\\\"",
		"\\n", "\\/", "\\b\\f\\r\\t", "\\u0000", "\\u4e2D",      "\\ud83d\\ude00",
		"中",  "😀",   "\x7f",         "{[",      "]}",           ",:",
		"01"
	};
	const char *run = below(8) ? NULL : PICK(pieces);

	buf_add_byte(out, '"');
	for (size_t n = below(below(6) ? 5 : 80); n; n--)
		buf_add_text(out, run ? run : PICK(pieces));
	buf_add_byte(out, '"');
}

static void add_value(struct buf *out, int depth)
{
	static const char *const scalars[] = { "null",
		                               "true",
		                               "false",
		                               "0",
		                               "-0",
		                               "7",
		                               "10",
		                               "-12",
		                               "1.10",
		                               "0.001",
		                               "-3.25",
		                               "1e3",
		                               "0E-07",
		                               "2.5e+10",
		                               "14943445328940974601",
		                               "0.1234567890123",
		                               "999999999999999" };
	size_t kind = depth ? below(depth < 5 ? 8 : 5) : below(20);

	add_space(out);
	if (kind < 2) {
		buf_add_text(out, PICK(scalars));
	} else if (kind < 4) {
		add_string(out);
	} else if (kind < 5) {
		for (size_t n = 1 + below(below(8) ? 17 : 150), i = 0; i < n; i++)
			buf_add_byte(out, (char)(i ? '0' + below(10) : '1' + below(9)));
	} else {
		bool keyed = kind % 3;

		buf_add_byte(out, keyed ? '{' : '[');
		add_space(out);
		for (size_t n = below(6); n; n--) {
			if (keyed) {
				add_space(out);
				buf_add_text(out, PICK(keys));
				add_space(out);
				buf_add_byte(out, ':');
			}
			add_value(out, depth + 1);
			buf_add_text(out, n > 1 ? "," : "");
		}
		buf_add_byte(out, keyed ? '}' : ']');
	}
	add_space(out);
}

static void damage(struct buf *text)
{
	static const char bytes[] = "{}[]\"\",,::\\\\ \t\n\f0019-+.eEunltx\xff";
	size_t at = below(text->len), gone = below(8) ? below(2) : below(text->len - at + 1);
	struct buf changed = { 0 };

	buf_add(&changed, text->data, at);
	if (!gone || below(2))
		buf_add_byte(&changed, PICK(bytes));
	buf_add_span(&changed, span_skip(buf_span(text), at + gone));
	buf_swap(text, &changed);
	buf_free(&changed);
}

/* The grammar, a byte at a time. libjq cannot be the judge: it takes 01, .5, nan and raw tabs. */
static const char *cursor;

static bool take(const char *any)
{
	return *cursor && strchr(any, *cursor) && cursor++;
}

static bool take_all(const char *any)
{
	size_t count = strspn(cursor, any);

	cursor += count;
	return count;
}

static bool take_word(const char *word)
{
	return !strncmp(cursor, word, strlen(word)) && (cursor += strlen(word));
}

static bool take_token(const char *token)
{
	take_all(" \t\r\n");
	return take_word(token);
}

static bool take_rest_of_string(void)
{
	while (!take("\"")) {
		if (take_word("\\u")) {
			if (strspn(cursor, "0123456789abcdefABCDEF") < 4)
				return false;
		} else if (take("\\") ? !take("\"\\/bfnrt") : (unsigned char)*cursor++ < ' ') {
			return false;
		}
	}
	return true;
}

static bool take_value(void);

static bool take_items(const char *close)
{
	if (take_token(close))
		return true;
	do {
		if (*close == '}' &&
		    !(take_token("\"") && take_rest_of_string() && take_token(":")))
			return false;
		if (!take_value())
			return false;
	} while (take_token(","));
	return take_token(close);
}

static bool take_value(void)
{
	static const char digits[] = "0123456789";

	if (take_token("\""))
		return take_rest_of_string();
	if (take("[{"))
		return take_items(cursor[-1] == '[' ? "]" : "}");
	if (take_word("null") || take_word("true") || take_word("false"))
		return true;
	take("-");
	return (take("0") || take_all(digits)) && (!take(".") || take_all(digits)) &&
	       (!take("eE") || (take("+-"), take_all(digits)));
}

static bool is_json(struct buf *text)
{
	cursor = buf_text(text);
	return take_value() && take_token("") && cursor == text->data + text->len;
}

/* Consumes both. Numbers count as doubles: later versions of libjq compare their digits. */
static bool same(jv a, jv b)
{
	if (jv_get_kind(a) != JV_KIND_NUMBER || jv_get_kind(b) != JV_KIND_NUMBER)
		return jv_equal(a, b);

	double x = jv_number_value(a), y = jv_number_value(b);

	jv_free(a);
	jv_free(b);
	return x == y || (x - y) / y * ((x - y) / y) < 1e-30;
}

static jv parsed(struct span text)
{
	return jv_parse_sized(text.data, (int)text.len);
}

/* Makes a random path, and follows it in libjq's value, which it consumes. */
static enum json_result follow(jv *at, struct buf *path)
{
	enum json_result result = JSON_FOUND;

	buf_add_byte(path, '.');
	for (size_t n = below(4); n; n--) {
		bool keyed = below(10) ? jv_get_kind(*at) != JV_KIND_ARRAY : below(2);
		const char *key = PICK(keys);
		int index = (int)below(8) - 3;

		if (keyed)
			buf_printf(path, "[%s]", key);
		else
			buf_printf(path, "[%d]", index);
		if (result != JSON_FOUND)
			continue;
		if (jv_get_kind(*at) != (keyed ? JV_KIND_OBJECT : JV_KIND_ARRAY)) {
			result = jv_get_kind(*at) == JV_KIND_NULL ? JSON_ABSENT : JSON_MISMATCH;
			continue;
		}
		if (!keyed && index < 0)
			index += jv_array_length(jv_copy(*at));
		*at = keyed ? jv_object_get(*at, jv_parse(key)) : jv_array_get(*at, index);
		result = jv_is_valid(*at) ? JSON_FOUND : JSON_ABSENT;
	}
	return result;
}

static void check_path(jv whole)
{
	struct buf text = { 0 };
	jv at = jv_copy(whole);
	enum json_result expected = follow(&at, &text);
	struct json_path *path = json_path_compile(buf_text(&text));
	struct span first = { 0 }, value;

	EXPECT(path);
	for (const struct json_scanner *s = json_scanners(); s->name; s++) {
		json_scanner = s->scan;
		EXPECT(json_find(subject, path, &value) == expected);
		EXPECT(!first.len || (value.data == first.data && value.len == first.len));
		first = value;
	}
	EXPECT(expected != JSON_FOUND || same(parsed(first), jv_copy(at)));
	json_path_free(path);
	buf_free(&text);
	jv_free(at);
}

/* Builds libjq's value by stepping through ours, and checks each leaf on the way. */
static jv rebuilt(struct span value, struct values *values)
{
	struct buf scratch = { 0 }, quoted = { 0 };
	struct span key, item;
	jv all = json_type(value) == JSON_OBJECT ? jv_object() : jv_array();

	if (json_type(value) == JSON_STRING) {
		EXPECT(json_add_string(&quoted, json_text(value, &scratch)));
		EXPECT(json_string_is(value, json_text(value, &scratch)));
		EXPECT(same(parsed(buf_span(&quoted)), parsed(value)));
		buf_free(&scratch);
		buf_free(&quoted);
	}
	if (json_type(value) < JSON_ARRAY) {
		jv_free(all);
		EXPECT(same(values_read(values, value), parsed(value)));
		EXPECT(values_write(values, all = values_read(values, value), false, &quoted));
		EXPECT(span_equal(buf_span(&quoted), value));
		buf_free(&quoted);
		jv_free(all);
		return parsed(value);
	}
	for (struct json_items items = json_items(value); json_next(&items, &key, &item);)
		all = key.len ? jv_object_set(all, parsed(key), rebuilt(item, values))
		              : jv_array_append(all, rebuilt(item, values));
	return all;
}

static void check_against_libjq(void)
{
	struct values values = { 0 };
	struct buf written = { 0 };
	struct span value = json_parse(subject);
	jv whole = parsed(subject), ours = values_read(&values, value);

	for (int i = 0; i < 4; i++)
		check_path(whole);
	EXPECT(same(rebuilt(value, &values), jv_copy(whole)));
	for (int respell = 0; respell < 2; respell++, written.len = 0) {
		EXPECT(values_write(&values, ours, respell, &written));
		EXPECT(same(parsed(buf_span(&written)), jv_copy(whole)));
	}
	json_add_compact(&written, value);
	EXPECT(same(parsed(buf_span(&written)), whole));
	jv_free(ours);
	values_free(&values);
	buf_free(&written);
}

static void check_text(struct buf *text, bool whole)
{
	/* With no byte to spare, so that a sanitizer sees any reading beyond the end. */
	char *copy = memcpy(xrealloc(NULL, text->len, 1), buf_text(text), text->len);
	bool valid = is_json(text);

	subject = (struct span){ copy, text->len };
	EXPECT(valid || !whole);
	for (const struct json_scanner *s = json_scanners(); s->name; s++) {
		const char *member;

		json_scanner = s->scan;
		EXPECT(!!json_walk_text(subject, SPAN("ab"), &member).len == valid);
	}
	if (whole)
		check_against_libjq();
	free(copy);
	subject = SPAN("");
}

static bool quotes_as(struct span bytes, struct span expected, bool faithful)
{
	struct buf out = { 0 };
	bool right =
		json_add_string(&out, bytes) == faithful && span_equal(buf_span(&out), expected);

	buf_free(&out);
	return right;
}

/* Escaped quotes are undone many at a time, so other escapes are tried at every place among them.
 */
static void check_dense_quotes(void)
{
	struct buf plain = { 0 }, quoted = { 0 }, scratch = { 0 };

	for (const char *odd = "\"\\\n\x01"; *odd; odd++) {
		for (size_t place = 0; place < 70; place++) {
			plain.len = quoted.len = 0;
			for (size_t i = 0; i < 70; i++)
				buf_add(&plain, i == place ? odd : &"a\"\"bc\"d"[i % 7], 1);
			json_add_string(&quoted, buf_span(&plain));
			subject = buf_span(&quoted);
			EXPECT(span_equal(json_text(subject, &scratch), buf_span(&plain)));
		}
	}
	buf_free(&plain);
	buf_free(&quoted);
	buf_free(&scratch);
}

static void check_examples(void)
{
	struct span reply =
		json_parse(SPAN("\xef\xbb\xbf {\"a\": {\"b\": [1, -20]}, \"c\": \"\\ud800x\"}\r"));
	struct buf scratch = { 0 };
	int64_t number;

	check_dense_quotes();
	subject = reply;
	EXPECT(json_integer(json_get(reply, ".a.b[1]"), &number) && number == -20);
	EXPECT(json_type(json_member(json_member(reply, "none"), "b")) == JSON_NONE);
	EXPECT(span_equal(json_text(json_member(reply, "c"), &scratch), SPAN("\ufffdx")));
	EXPECT(json_integer(SPAN("-9223372036854775808"), &number) && number == INT64_MIN);
	EXPECT(!json_integer(SPAN("9223372036854775808"), &number));
	EXPECT(!json_integer(SPAN("1.0"), &number));
	EXPECT(quotes_as(SPAN("\0\"\\/\n\x1f中"), SPAN("\"\\u0000\\\"\\\\/\\n\\u001f中\""), true));
	EXPECT(quotes_as(SPAN("\xe1x\xc0\x80"), SPAN("\"\ufffdx\ufffd\ufffd\""), false));
	EXPECT(quotes_as(SPAN("\xed\xa0\x80"), SPAN("\"\ufffd\ufffd\ufffd\""), false));
	buf_free(&scratch);
}

int main(int argc, char **argv)
{
	struct buf text = { 0 }, damaged = { 0 };

	seed[1] = argc > 2 ? (unsigned short)strtoul(argv[2], NULL, 10) : 1;
	puts("1..2");
	check_examples();
	puts("ok 1 - look-ups, integers and quoting");
	for (unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 4000; rounds;
	     rounds--) {
		text.len = 0;
		add_value(&text, 0);
		check_text(&text, true);
		for (int i = 0; i < 20; i++) {
			damaged.len = 0;
			buf_add_span(&damaged, buf_span(&text));
			do
				damage(&damaged);
			while (damaged.len && !below(4));
			check_text(&damaged, false);
		}
	}
	buf_free(&text);
	buf_free(&damaged);
	printf("ok 2 - the grammar, libjq and these scanners agree:");
	for (const struct json_scanner *s = json_scanners(); s->name; s++)
		printf(" %s", s->name);
	putchar('\n');
	return 0;
}
