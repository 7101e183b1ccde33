#include "casing.h"

#include <locale.h>
#include <stdlib.h>
#include <wctype.h>

#include "base/cli.h"
#include "base/memo.h"
#include "text/json.h"

struct style {
	bool splits;
	char separator;
	bool upper_first, upper_initials, upper_rest;
};

/* In the order of styles; Flume's names go through the first four again. */
static const char *const names[] = { "camel",           "pascal",      "snake",
	                             "kebab",           "constant",    "lower",
	                             "upper",           "toCamelCase", "toPascalCase",
	                             "toUnderlineCase", "toKebabCase", NULL };
static const struct style styles[] = {
	{ .splits = true, .upper_initials = true },
	{ .splits = true, .upper_first = true, .upper_initials = true },
	{ .splits = true, .separator = '_' },
	{ .splits = true, .separator = '-' },
	{ true, '_', true, true, true },
	{ 0 },
	{ false, 0, true, true, true },
};

struct casing {
	struct style style;
	locale_t unicode;
	struct buf result;
	struct memo recent; /* the field of a log has few values */
};

struct casing *casing_open(const char *name)
{
	struct casing *c = xalloc(sizeof(*c));

	c->style = styles[(size_t)cli_choose("--output", name, names) % COUNT_OF(styles)];
	return c;
}

void casing_free(struct casing *c)
{
	if (c->unicode)
		freelocale(c->unicode);
	buf_free(&c->result);
	free(c);
}

struct letter {
	struct span source; /* empty at the end of the string */
	wint_t point, lower, upper;
};

static struct letter take_any_letter(struct casing *c, struct span *rest)
{
	const char *start = rest->data, *bytes = start;
	char meant[4];
	size_t len;

	if (*start == '\\') {
		len = json_unescape(rest, meant);
		bytes = meant;
	} else {
		unsigned char lead = *start;

		len = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
		*rest = span_skip(*rest, len);
	}

	wint_t point = *bytes & (len == 1 ? 0x7f : 0x7f >> len);

	for (size_t i = 1; i < len; i++)
		point = point << 6 | (bytes[i] & 0x3f);

	/* Never the user's locale: a record must come out the same on every machine. */
	if (!c->unicode && !(c->unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL)))
		die(STATUS_SYSTEM, "cannot load the locale C.UTF-8: %m");
	return (struct letter){ span_between(start, rest->data), point,
		                towlower_l(point, c->unicode), towupper_l(point, c->unicode) };
}

/* The closing quote follows rest. */
static inline struct letter take_letter(struct casing *c, struct span *rest)
{
	wint_t byte = (unsigned char)*rest->data, case_bit = (byte | 0x20) - 'a' < 26 ? 0x20 : 0;
	struct span source = { rest->data, rest->len > 0 };

	if (byte >= 0x80 || byte == '\\')
		return take_any_letter(c, rest);
	*rest = span_skip(*rest, source.len);
	return (struct letter){ source, byte, byte | case_bit, byte & ~case_bit };
}

/* A letter that was written as an escape stays one. */
static void add_letter(struct buf *out, const struct letter *l, wint_t point)
{
	if (l->source.len == 1)
		buf_add_byte(out, (char)point);
	else if (point == l->point)
		buf_add_span(out, l->source);
	else if (*l->source.data != '\\')
		out->len += json_encode_utf8((int)point, buf_room(out, 4));
	else if (point < 0x10000)
		buf_printf(out, "\\u%04x", point);
	else
		buf_printf(out, "\\u%04x\\u%04x", 0xd7c0 + (point >> 10), 0xdc00 + (point & 0x3ff));
}

static bool is_lower(const struct letter *l)
{
	return l->upper != l->point;
}

static struct span respell(struct casing *c, struct span string)
{
	const struct style *style = &c->style;
	struct span rest = { string.data + 1, string.len - 2 };
	struct buf *out = &c->result;
	bool first = true, in_word = false, after_lower = false;

	buf_clear(out);
	buf_add_byte(out, '"');
	for (struct letter l = take_letter(c, &rest), next; l.source.len; l = next) {
		next = take_letter(c, &rest);
		if (style->splits && (l.point == '_' || l.point == '-' || l.point == ' ')) {
			in_word = after_lower = false;
			continue;
		}

		/* A capital starts a word after a small letter, or before one: HTTP|Server. */
		bool capital = l.lower != l.point;
		bool starts = !in_word || (capital && (after_lower || is_lower(&next)));
		bool upper = first    ? style->upper_first
		             : starts ? style->upper_initials
		                      : style->upper_rest;

		if (starts && !first && style->separator)
			buf_add_byte(out, style->separator);
		add_letter(out, &l, upper ? l.upper : l.lower);
		after_lower = !capital && (after_lower || is_lower(&l));
		in_word = true;
		first = false;
	}
	buf_add_byte(out, '"');
	/* A string with no word in it, such as "-", is not emptied. */
	return first ? string : buf_span(out);
}

bool casing_apply(struct casing *c, struct span string, struct span *result)
{
	struct memo_slot *slot = memo_slot(&c->recent, string);

	*result = memo_get(slot, string);
	if (result->len)
		return true;
	if (json_utf8_prefix(string) < string.len)
		return false;
	*result = respell(c, string);
	memo_put(slot, string, *result);
	return true;
}
