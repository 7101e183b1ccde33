/* The JSON scanners, held against each other and against a plain recursive reading of RFC 8259. */
#include <ctype.h>
#include <stdlib.h>

#include "fuzz.h"
#include "text/json_scan.h"

static bool take(struct span *s, const char *any_of)
{
	if (!s->len || !*s->data || !strchr(any_of, *s->data))
		return false;
	*s = span_skip(*s, 1);
	return true;
}

static bool take_run(struct span *s, const char *any_of)
{
	size_t len = s->len;

	while (take(s, any_of))
		continue;
	return s->len < len;
}

static bool take_word(struct span *s, struct span word)
{
	if (!span_starts(*s, word))
		return false;
	*s = span_skip(*s, word.len);
	return true;
}

#define DIGITS "0123456789"
#define SPACE " \t\r\n"

static bool take_string_rest(struct span *s)
{
	while (!take(s, "\"")) {
		if (!s->len || (unsigned char)*s->data < ' ')
			return false;
		if (!take(s, "\\")) {
			*s = span_skip(*s, 1);
		} else if (take(s, "u")) {
			for (int i = 0; i < 4; i++)
				if (!take(s, DIGITS "abcdefABCDEF"))
					return false;
		} else if (!take(s, "\"\\/bfnrt")) {
			return false;
		}
	}
	return true;
}

static bool take_number(struct span *s)
{
	take(s, "-");
	if (!(take(s, "0") || take_run(s, DIGITS)) || (take(s, ".") && !take_run(s, DIGITS)))
		return false;
	if (!take(s, "eE"))
		return true;
	take(s, "+-");
	return take_run(s, DIGITS);
}

static bool take_value(struct span *s);

static bool take_items(struct span *s, const char *closer)
{
	take_run(s, SPACE);
	if (take(s, closer))
		return true;
	do {
		take_run(s, SPACE);
		if (*closer == '}' &&
		    !(span_starts(*s, SPAN("\"")) && take_value(s) && take(s, ":")))
			return false;
		if (!take_value(s))
			return false;
	} while (take(s, ","));
	return take(s, closer);
}

static bool take_value(struct span *s)
{
	take_run(s, SPACE);

	bool valid = take(s, "{")    ? take_items(s, "}")
	             : take(s, "[")  ? take_items(s, "]")
	             : take(s, "\"") ? take_string_rest(s)
	                             : take_word(s, SPAN("null")) || take_word(s, SPAN("true")) ||
	                                       take_word(s, SPAN("false")) || take_number(s);

	take_run(s, SPACE);
	return valid;
}

static bool is_json(struct span text)
{
	take_word(&text, SPAN("\xef\xbb\xbf"));
	return take_value(&text) && !text.len;
}

static bool is_same_place(struct span a, struct span b)
{
	return a.len == b.len && (!a.len || a.data == b.data);
}

/* The one-pass look-up finds the last member of that name, as stepping through them does. */
static void check_member(struct span text, struct span name)
{
	struct json_items items = json_items(json_parse(text));
	struct json_path *path = json_path_of_key(name);
	struct span key, value, last = { 0 }, found;
	struct buf scratch = { 0 };

	while (json_next(&items, &key, &value)) {
		REQUIRE(is_json(value) && is_same_place(json_parse(value), value));
		if (key.len && span_equal(json_text(key, &scratch), name))
			last = value;
	}
	enum json_result result = json_find(text, path, &found);

	REQUIRE((result == JSON_INVALID) == !is_json(text));
	REQUIRE((result == JSON_FOUND) == (last.len > 0) && is_same_place(found, last));
	json_path_free(path);
	buf_free(&scratch);
}

static void check_writers(struct span text)
{
	struct buf out = { 0 }, scratch = { 0 };
	struct span value = json_parse(text);
	bool exact = json_add_string(&out, text);

	REQUIRE(exact == (json_utf8_prefix(text) == text.len));
	REQUIRE(is_json(buf_span(&out)) && json_utf8_prefix(buf_span(&out)) == out.len);
	REQUIRE(!exact || span_equal(json_text(buf_span(&out), &scratch), text));
	out.len = 0;
	json_add_compact(&out, value);
	REQUIRE(!value.len || (is_json(buf_span(&out)) && !memchr(out.data, '\n', out.len)));
	buf_free(&out);
	buf_free(&scratch);
}

/* A path or a member's name, and from the second line on the text. */
void fuzz_json(struct span input)
{
	struct span text = input, name = input, first = { 0 }, found;

	span_split(&text, '\n', &name);

	char *expression = span_dup(name);
	struct json_path *path = json_path_compile(expression);

	for (const struct json_scanner *s = json_scanners(); s->name; s++) {
		json_scanner = s->scan;
		REQUIRE((json_parse(text).len > 0) == is_json(text));
		check_member(text, name);
		if (!path)
			continue;
		REQUIRE((json_find(text, path, &found) == JSON_INVALID) == !is_json(text));
		REQUIRE(fuzz_lies_in(found, text) && (!found.len || is_json(found)));
		if (s == json_scanners())
			first = found;
		REQUIRE(is_same_place(found, first));
	}
	check_writers(text);
	if (path)
		json_path_free(path);
	free(expression);
}
