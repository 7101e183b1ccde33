#include "text/record.h"

#include <ctype.h>

#include "base/units.h"

/* First in the field, this pair says that \n and \\ in the body stand for newline and backslash. */
#define ESCAPED_NAME ".esc"
#define ESCAPED_PAIR ESCAPED_NAME "=1"
#define BOM "\xef\xbb\xbf"

static const bool name_bytes[256] = {
	['a' ... 'z'] = true, ['A' ... 'Z'] = true, ['0' ... '9'] = true,
	['_'] = true,         ['.'] = true,         ['-'] = true,
};

static const bool value_bytes[256] = {
	['!' ... '$'] = true,
	['&' ... '~'] = true,
	[0x80 ... 0xff] = true,
};

bool record_is_name_byte(unsigned char byte)
{
	return name_bytes[byte];
}

static bool is_value_byte(unsigned char byte)
{
	return value_bytes[byte];
}

static inline const char *skip_encoded(const char *p, const char *end,
                                       bool (*is_plain)(unsigned char))
{
	for (;;) {
		while (p < end && is_plain((unsigned char)*p))
			p++;
		if (end - p < 3 || *p != '%' || !isxdigit((unsigned char)p[1]) ||
		    !isxdigit((unsigned char)p[2]))
			return p;
		p += 3;
	}
}

static struct span without_bom(struct span s)
{
	return span_starts(s, SPAN(BOM)) ? span_skip(s, strlen(BOM)) : s;
}

/* Finds the pairs, which a tab follows, if the line matches the grammar exactly. */
static bool match_field(struct span line, struct span *field)
{
	line = without_bom(line);
	if (line.len < 3 || line.data[0] != '@' || line.data[1] != '@')
		return false;

	const char *end = span_end(line);
	const char *p = line.data + 2;

	for (bool more = *p != '\t'; more; p += more) {
		const char *equals = skip_encoded(p, end, record_is_name_byte);

		if (equals == p || equals == end || *equals != '=')
			return false;
		p = skip_encoded(equals + 1, end, is_value_byte);
		if (p == end || (*p != ' ' && *p != '\t'))
			return false;
		more = *p == ' ';
	}
	*field = span_between(line.data + 2, p);
	return true;
}

static inline bool find_field(struct span line, struct span *field)
{
	return line.len && (*line.data == '@' || *line.data == *BOM) && match_field(line, field);
}

bool record_has_field(struct span line)
{
	struct span field;

	return find_field(line, &field);
}

/* Of two scratch buffers, the one that current does not lie in, emptied. */
static struct buf *spare(struct buf pair[2], struct span current)
{
	struct buf *b = &pair[current.data == pair[0].data];

	b->len = 0;
	return b;
}

static void unescape_body(struct record *r)
{
	struct buf *out = spare(r->bodies, r->body);
	char *to = buf_room(out, r->body.len);
	const char *end = span_end(r->body);

	for (const char *p = r->body.data; p < end; p++) {
		if (*p == '\\' && p + 1 < end && (p[1] == 'n' || p[1] == '\\'))
			*to++ = *++p == 'n' ? '\n' : '\\';
		else
			*to++ = *p;
	}
	r->body = span_between(out->data, to);
	r->multiline = true;
}

void record_init_line(struct record *r, struct span body)
{
	r->body = body;
	r->field = SPAN("");
	r->cut.data = NULL;
	r->has_field = false;
	r->multiline = false;
}

void record_init(struct record *r, struct span body)
{
	record_init_line(r, body.data ? body : SPAN(""));
	r->multiline = true;
}

void record_parse(struct record *r, struct span line)
{
	record_init_line(r, line);
	if (!find_field(line, &r->field))
		return;
	r->has_field = true;
	r->body = span_between(span_end(r->field) + 1, span_end(line));

	struct span rest = r->field;
	struct span first;

	if (*rest.data == '.' && span_split(&rest, ' ', &first) &&
	    span_equal(first, SPAN(ESCAPED_PAIR))) {
		r->field = rest;
		unescape_body(r);
	}
}

static void add_escaped(struct buf *out, struct span bytes)
{
	char *to = buf_room(out, 2 * bytes.len);

	for (size_t i = 0; i < bytes.len; i++) {
		char byte = bytes.data[i];

		if (byte == '\n' || byte == '\\')
			*to++ = '\\';
		*to++ = (char)(byte == '\n' ? 'n' : byte);
	}
	out->len = (size_t)(to - out->data);
}

static inline void add_body(struct buf *out, struct span bytes, bool escape)
{
	if (escape)
		add_escaped(out, bytes);
	else
		buf_add_span(out, bytes);
}

void record_write(const struct record *r, struct buf *out)
{
	/* A stray copy of the flag that an edit has left first must not be taken for the flag. */
	bool escape = (r->multiline && memchr(r->body.data, '\n', r->body.len)) ||
	              span_starts(r->field, SPAN(ESCAPED_PAIR));
	size_t start = out->len;
	bool field = r->has_field || escape;

	if (field) {
		buf_add_span(out, SPAN("@@"));
		if (escape)
			buf_add_span(out,
			             r->field.len ? SPAN(ESCAPED_PAIR " ") : SPAN(ESCAPED_PAIR));
		buf_add_span(out, r->field);
		buf_add_byte(out, '\t');
	}
	if (r->cut.data) {
		add_body(out, span_between(r->body.data, r->cut.data), escape);
		add_body(out, r->patch, escape);
		add_body(out, span_between(span_end(r->cut), span_end(r->body)), escape);
	} else {
		add_body(out, r->body, escape);
	}
	buf_add_byte(out, '\n');

	size_t len = out->len - start;

	if (!field && record_has_field((struct span){ out->data + start, len })) {
		buf_room(out, 3);
		memmove(out->data + start + 3, out->data + start, len);
		out->len = start;
		buf_add_span(out, SPAN("@@\t"));
		out->len += len;
	}
}

struct span record_text(const struct record *r)
{
	struct span text = without_bom(r->body);

	text.len -= text.len && text.data[text.len - 1] == '\r';
	return text;
}

bool record_is_blank(const struct record *r)
{
	struct span text = record_text(r);

	for (size_t i = 0; i < text.len; i++)
		if (text.data[i] != ' ' && text.data[i] != '\t')
			return false;
	return true;
}

void record_set_body(struct record *r, struct span body)
{
	struct buf *copy = spare(r->bodies, r->body);

	buf_add_span(copy, body);
	r->body = buf_span(copy);
	r->cut.data = NULL;
	r->multiline = true;
}

void record_patch(struct record *r, struct span part, struct span patch)
{
	r->cut = part;
	r->patch = patch;
}

static int hex_value(char digit)
{
	return digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10;
}

static struct span decode(struct span encoded, struct buf *scratch)
{
	if (!memchr(encoded.data, '%', encoded.len))
		return encoded;
	scratch->len = 0;
	for (const char *p = encoded.data; p < span_end(encoded); p++) {
		if (*p != '%') {
			buf_add_byte(scratch, *p);
			continue;
		}
		buf_add_byte(scratch, (char)(hex_value(p[1]) << 4 | hex_value(p[2])));
		p += 2;
	}
	return buf_span(scratch);
}

static inline struct span encode_name(struct record *r, struct span name)
{
	size_t plain = 0;

	while (plain < name.len && record_is_name_byte((unsigned char)name.data[plain]))
		plain++;
	if (!name.len)
		return SPAN("_");
	if (span_equal(name, SPAN(ESCAPED_NAME)))
		return SPAN("%2Eesc");
	if (plain == name.len)
		return name;

	/* name may lie in r->name, if it came from record_next_header. */
	struct buf encoded = { 0 };

	buf_add_percent(&encoded, name, record_is_name_byte);
	buf_swap(&encoded, &r->name);
	buf_free(&encoded);
	return buf_span(&r->name);
}

static bool pair_is(struct span pair, struct span encoded_name)
{
	return pair.len > encoded_name.len && pair.data[encoded_name.len] == '=' &&
	       span_starts(pair, encoded_name);
}

bool record_get(struct record *r, struct span name, struct span *value)
{
	struct span rest = r->field;
	struct span pair;

	name = encode_name(r, name);
	while (span_split(&rest, ' ', &pair)) {
		if (pair_is(pair, name)) {
			*value = decode(span_skip(pair, name.len + 1), &r->value);
			return true;
		}
	}
	return false;
}

static inline void add_pair(struct buf *field, struct span name, struct span value)
{
	buf_add_span(field, name);
	buf_add_byte(field, '=');
	buf_add_percent(field, value, is_value_byte);
	buf_add_byte(field, ' ');
}

/* Rebuilds the field with a new value for the name in its old place, or with none. */
static void replace(struct record *r, struct span name, const struct span *value)
{
	struct buf *field = spare(r->fields, r->field);
	struct span rest = r->field;
	struct span pair;

	name = encode_name(r, name);
	while (span_split(&rest, ' ', &pair)) {
		if (!pair_is(pair, name)) {
			buf_add_span(field, pair);
			buf_add_byte(field, ' ');
		} else if (value) {
			add_pair(field, name, *value);
			value = NULL;
		}
	}
	if (value)
		add_pair(field, name, *value);
	field->len -= field->len > 0;
	r->field = buf_span(field);
}

static void add_first(struct record *r, struct span name, struct span value)
{
	struct buf *field = spare(r->fields, r->field);

	add_pair(field, encode_name(r, name), value);
	r->field = (struct span){ field->data, --field->len };
}

void record_set(struct record *r, struct span name, struct span value)
{
	if (r->field.len)
		replace(r, name, &value);
	else
		add_first(r, name, value);
	r->has_field = true;
}

void record_append(struct record *r, struct span name, struct span value)
{
	struct buf *field = &r->fields[r->field.data == r->fields[1].data];

	if (r->field.data != field->data) {
		field->len = 0;
		buf_add_span(field, r->field);
	}
	if (field->len)
		buf_add_byte(field, ' ');
	add_pair(field, encode_name(r, name), value);
	field->len--;
	r->field = buf_span(field);
	r->has_field = true;
}

void record_remove(struct record *r, struct span name)
{
	replace(r, name, NULL);
}

void record_strip(struct record *r)
{
	r->field = SPAN("");
	r->has_field = false;
}

bool record_next_header(struct record *r, size_t *at, struct span *name, struct span *value)
{
	struct span rest = span_skip(r->field, *at);
	struct span pair;

	if (!span_split(&rest, ' ', &pair) || !span_split(&pair, '=', name))
		return false;
	*at = r->field.len - rest.len;
	*name = decode(*name, &r->name);
	*value = decode(pair, &r->value);
	return true;
}

bool record_timestamp(struct record *r, int64_t *wall)
{
	const uint64_t first_in_milliseconds = 100000000000;
	const uint64_t year_10000 = 253402300800000;
	struct span text;
	uint64_t number;

	if (!record_get(r, SPAN("timestamp"), &text) || !units_parse_number(text, &number) ||
	    number >= year_10000)
		return false;
	*wall = (int64_t)(number < first_in_milliseconds ? number * 1000 : number);
	return true;
}

struct span record_header_name(const char *name)
{
	const char *p = name;

	while (record_is_name_byte((unsigned char)*p))
		p++;
	if (*p || p == name)
		die_usage("'%s' is no header name: use letters, digits, '_', '.' and '-'", name);
	return span_of(name);
}

void record_free(struct record *r)
{
	for (int i = 0; i < 2; i++) {
		buf_free(&r->fields[i]);
		buf_free(&r->bodies[i]);
	}
	buf_free(&r->name);
	buf_free(&r->value);
}
