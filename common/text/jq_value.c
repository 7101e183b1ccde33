/* Needs: libjq */
#include "text/jq_value.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "text/json_scan.h"

/*
 * A tag is an index here, plus 1, kept in jv.size: libjq copies that field with a string or a
 * native number, and uses it for neither. Holding the value keeps libjq from changing a string in
 * place, and lets values_source check a tag rather than trust it.
 */
struct source {
	jv value;
	struct span text;
};

static jv tagged(struct values *v, jv value, struct span text)
{
	value.size = (int)(v->sources.len / sizeof(struct source)) + 1;
	buf_add(&v->sources, &(struct source){ jv_copy(value), text }, sizeof(struct source));
	return value;
}

struct span values_source(const struct values *v, jv value)
{
	const struct source *sources = (const struct source *)v->sources.data;

	if (value.size > 0 && (size_t)value.size <= v->sources.len / sizeof(*sources)) {
		const struct source *s = &sources[value.size - 1];

		if (s->value.kind_flags == value.kind_flags && s->value.u.ptr == value.u.ptr)
			return s->text;
	}
	return SPAN("");
}

bool values_collide(const struct values *v)
{
	const struct source *sources = (const struct source *)v->sources.data, *seen[32];
	size_t count = 0;

	for (size_t i = 0; i < v->sources.len / sizeof(*sources); i++) {
		const struct source *s = &sources[i];

		if (s->text.len <= VALUE_EXACT_DIGITS || json_type(s->text) != JSON_NUMBER)
			continue;
		if (count == COUNT_OF(seen))
			return true;
		for (size_t j = 0; j < count; j++)
			if (fabs(jv_number_value(seen[j]->value)) ==
			            fabs(jv_number_value(s->value)) &&
			    !span_equal(seen[j]->text, s->text))
				return true;
		seen[count++] = s;
	}
	return false;
}

void values_forget(struct values *v)
{
	const struct source *sources = (const struct source *)v->sources.data;

	for (size_t i = 0; i < v->sources.len / sizeof(*sources); i++)
		jv_free(sources[i].value);
	buf_clear(&v->sources);
	v->stray_bytes = false;
}

void values_free(struct values *v)
{
	values_forget(v);
	for (size_t i = 0; i < COUNT_OF(v->keys); i++)
		jv_free(v->keys[i]);
	buf_free(&v->sources);
	buf_free(&v->decoded);
	buf_free(&v->mapped);
}

jv values_string(struct values *v, struct span bytes)
{
	size_t good = json_utf8_prefix(bytes);

	if (good == bytes.len)
		return jv_string_sized(bytes.len ? bytes.data : "", (int)bytes.len);
	v->stray_bytes = true;
	v->mapped.len = 0;
	for (; good < bytes.len; good = json_utf8_prefix(bytes)) {
		unsigned char stray = bytes.data[good];

		buf_add(&v->mapped, bytes.data, good);
		buf_add(&v->mapped,
		        (unsigned char[]){ 0xf4, 0x8f, 0xbc | stray >> 6, 0x80 | (stray & 0x3f) },
		        4);
		bytes = span_skip(bytes, good + 1);
	}
	buf_add_span(&v->mapped, bytes);
	return jv_string_sized(v->mapped.data, (int)v->mapped.len);
}

/* Reads valid text from the start to the end, once. */
struct reader {
	struct values *values;
	const char *p, *end;
};

static jv read_string(struct reader *r, bool is_key)
{
	struct values *v = r->values;
	struct span text = span_between(r->p, json_skip(r->p, r->end));
	struct span bytes = json_text(text, &v->decoded);
	jv string = values_string(v, bytes);
	bool escaped = bytes.len != text.len - 2 || memchr(bytes.data, 0x7f, bytes.len);

	r->p = span_end(text);
	return (v->locate ? !is_key : escaped) ? tagged(v, string, text) : string;
}

static jv read_key(struct reader *r)
{
	const char *start = r->p;
	struct span name = span_between(start + 1, json_skip(start, r->end) - 1);
	jv *known = &r->values->keys[hash_of(name, 0) % COUNT_OF(r->values->keys)];

	if (jv_is_valid(*known) && span_equal(values_bytes(*known), name)) {
		r->p = span_end(name) + 1;
		return jv_copy(*known);
	}

	jv key = read_string(r, true);

	/* Only a key that is spelled as itself: one with escapes or stray bytes is not. */
	if (name.len <= 64 && !key.size && span_equal(values_bytes(key), name)) {
		jv_free(*known);
		*known = jv_copy(key);
	}
	return key;
}

static jv read_number(struct reader *r)
{
	struct span text = span_between(r->p, json_scalar_end(r->p, r->end));
	struct buf *copy = &r->values->decoded;
	bool negative = *r->p == '-', simple = text.len <= VALUE_EXACT_DIGITS;
	double digits = 0, scale = 0;

	r->p = span_end(text);
	for (size_t i = negative; simple && i < text.len; i++) {
		if (text.data[i] == '.') {
			scale = 1;
		} else {
			simple = (text.data[i] | 0x20) != 'e';
			digits = digits * 10 + (text.data[i] - '0');
			scale *= 10;
		}
	}
	digits = negative ? -digits : digits;
	if (simple && !scale)
		return jv_number(digits);
	/* Both are exact, so the quotient is rounded as strtod would round it. */
	if (simple)
		return tagged(r->values, jv_number(digits / scale), text);
	copy->len = 0;
	buf_add_span(copy, text);
	return tagged(r->values, jv_number(strtod(buf_text(copy), NULL)), text);
}

static char next_token(struct reader *r)
{
	while (*r->p == ',' || *r->p == ':' || *r->p <= ' ')
		r->p++;
	return *r->p;
}

static jv read_value(struct reader *r, int depth);

static jv read_items(struct reader *r, int depth)
{
	bool keyed = *r->p++ == '{';

	if (depth >= VALUE_DEPTH_MAX)
		return jv_invalid_with_msg(
			jv_string_fmt("JSON is nested more than %d deep", VALUE_DEPTH_MAX));

	jv items = keyed ? jv_object() : jv_array_sized(4);

	while (next_token(r) != (keyed ? '}' : ']')) {
		jv key = keyed ? read_key(r) : jv_null();
		jv item = read_value(r, depth + 1);

		if (!jv_is_valid(item)) {
			jv_free(key);
			jv_free(items);
			return item;
		}
		items = keyed ? jv_object_set(items, key, item) : jv_array_append(items, item);
	}
	r->p++;
	return items;
}

static jv read_value(struct reader *r, int depth)
{
	switch (next_token(r)) {
	case '"':
		return read_string(r, false);
	case '{':
	case '[':
		return read_items(r, depth);
	case 'n':
		r->p += strlen("null");
		return jv_null();
	case 't':
		r->p += strlen("true");
		return jv_true();
	case 'f':
		r->p += strlen("false");
		return jv_false();
	default:
		return read_number(r);
	}
}

jv values_read(struct values *v, struct span json)
{
	return read_value(&(struct reader){ v, json.data, span_end(json) }, 0);
}

jv values_parse(struct values *v, jv string)
{
	struct span json = jv_get_kind(string) == JV_KIND_STRING ? values_bytes(string) : SPAN("");

	json = json_parse(json);
	if (!json.len) {
		jv_free(string);
		return jv_invalid_with_msg(jv_string("fromjson needs a string that holds JSON"));
	}
	/* Tags will point into it. */
	jv_free(tagged(v, string, SPAN("")));
	return values_read(v, json);
}

static void write_string(const struct values *v, struct span bytes, struct buf *out)
{
	buf_add_byte(out, '"');
	for (const char *at; v->stray_bytes && (at = memchr(bytes.data, 0xf4, bytes.len));) {
		const unsigned char *point = (const unsigned char *)at;
		bool stray = point[1] == 0x8f && point[2] >= 0xbe;

		json_add_escaped(out, span_between(bytes.data, stray ? at : at + 4));
		if (stray)
			buf_add_byte(out, (char)(point[2] << 6 | (point[3] & 0x3f)));
		bytes = span_between(at + 4, span_end(bytes));
	}
	json_add_escaped(out, bytes);
	buf_add_byte(out, '"');
}

static void write_number(jv value, struct buf *out)
{
	double number = jv_number_value(value);

	if (!(fabs(number) < 1e15) || number != (double)(int64_t)number) {
		jv text = jv_dump_string(jv_copy(value), 0);

		buf_add_span(out, values_bytes(text));
		jv_free(text);
		return;
	}

	char digits[VALUE_EXACT_DIGITS + 1], *end = digits + sizeof(digits), *p = end;
	uint64_t rest = (uint64_t)fabs(number);

	do
		*--p = (char)('0' + rest % 10);
	while (rest /= 10);
	if (signbit(number))
		*--p = '-';
	buf_add_span(out, span_between(p, end));
}

struct writer {
	const struct values *values;
	bool respell;
	struct buf *out;
};

static bool write_value(const struct writer *w, jv value, int depth);

/* Consumes item. */
static bool write_item(const struct writer *w, char before, jv item, int depth)
{
	if (before)
		buf_add_byte(w->out, before);

	bool written = write_value(w, item, depth + 1);

	jv_free(item);
	return written;
}

static bool write_items(const struct writer *w, jv items, int depth)
{
	bool keyed = jv_get_kind(items) == JV_KIND_OBJECT, written = depth < VALUE_DEPTH_MAX;
	char comma = 0;

	buf_add_byte(w->out, keyed ? '{' : '[');
	if (keyed) {
		for (int i = jv_object_iter(items); written && jv_object_iter_valid(items, i);
		     i = jv_object_iter_next(items, i), comma = ',')
			written = write_item(w, comma, jv_object_iter_key(items, i), depth) &&
			          write_item(w, ':', jv_object_iter_value(items, i), depth);
	} else {
		int count = jv_array_length(jv_copy(items));

		for (int i = 0; written && i < count; i++, comma = ',')
			written = write_item(w, comma, jv_array_get(jv_copy(items), i), depth);
	}
	buf_add_byte(w->out, keyed ? '}' : ']');
	return written;
}

static bool write_value(const struct writer *w, jv value, int depth)
{
	jv_kind kind = jv_get_kind(value);

	if (kind == JV_KIND_ARRAY || kind == JV_KIND_OBJECT)
		return write_items(w, value, depth);

	struct span source = values_source(w->values, value);

	if (source.len && (kind == JV_KIND_NUMBER || !w->respell))
		buf_add_span(w->out, source);
	else if (kind == JV_KIND_STRING)
		write_string(w->values, values_bytes(value), w->out);
	else if (kind == JV_KIND_NUMBER)
		write_number(value, w->out);
	else if (kind == JV_KIND_NULL)
		buf_add_span(w->out, SPAN("null"));
	else
		buf_add_span(w->out, kind == JV_KIND_TRUE ? SPAN("true") : SPAN("false"));
	return true;
}

bool values_write(struct values *v, jv value, bool respell, struct buf *out)
{
	return write_value(&(struct writer){ v, respell, out }, value, 0);
}
