#include "text/properties.h"

#include "text/json.h"

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\f';
}

static struct span skip_blanks(struct span s)
{
	while (s.len && is_blank(*s.data))
		s = span_skip(s, 1);
	return s;
}

/* The next line, which LF, CR or CRLF ends, without its leading blanks. */
static struct span next_line(struct properties *p)
{
	struct span line = { p->rest.data, 0 };

	while (line.len < p->rest.len && line.data[line.len] != '\n' && line.data[line.len] != '\r')
		line.len++;
	p->rest = span_skip(p->rest, line.len);
	p->rest = span_skip(p->rest, span_starts(p->rest, SPAN("\r\n")) ? 2 : p->rest.len > 0);
	p->line++;
	return skip_blanks(line);
}

/* Joins the lines of the next property. False if there is none. */
static bool join_lines(struct properties *p, unsigned *first)
{
	p->joined.len = 0;
	while (p->rest.len) {
		struct span line = next_line(p);
		size_t backslashes = 0;

		if (!p->joined.len) {
			if (!line.len || *line.data == '#' || *line.data == '!')
				continue;
			*first = p->line;
		}
		while (backslashes < line.len && line.data[line.len - 1 - backslashes] == '\\')
			backslashes++;
		buf_add(&p->joined, line.data, line.len - backslashes % 2);
		if (backslashes % 2 == 0)
			break;
	}
	return p->joined.len > 0;
}

static bool unescape(struct span s, struct buf *out, char *stray)
{
	out->len = 0;
	for (size_t used; s.len; s = span_skip(s, used)) {
		used = *s.data == '\\' && s.len > 1 ? 2 : 1;

		char c = s.data[used - 1];

		if (used == 2 && c == 'u') {
			/* Java's \u is JSON's, surrogate pairs included. */
			char bytes[4];
			size_t len = json_unescape(&s, bytes);

			if (!len)
				return false;
			buf_add(out, bytes, len);
			used = 0;
			continue;
		}
		if (used == 2 && c && strchr("tnrf", c))
			c = c == 't' ? '\t' : c == 'n' ? '\n' : c == 'r' ? '\r' : '\f';
		else if (used == 2 && !*stray && !strchr("\\=:#! \t", c))
			*stray = c;
		buf_add_byte(out, c);
	}
	buf_text(out);
	return true;
}

bool properties_next(struct properties *p, struct property *out)
{
	*out = (struct property){ 0 };
	if (!p->line && span_starts(p->rest, SPAN("\xef\xbb\xbf")))
		p->rest = span_skip(p->rest, 3);
	if (!join_lines(p, &out->line))
		return false;

	struct span all = buf_span(&p->joined);
	struct span key = { all.data, 0 };

	while (key.len < all.len && key.data[key.len] != '=' && key.data[key.len] != ':' &&
	       !is_blank(key.data[key.len]))
		key.len += key.data[key.len] == '\\' && key.len + 1 < all.len ? 2 : 1;

	struct span value = skip_blanks(span_skip(all, key.len));

	if (value.len && (*value.data == '=' || *value.data == ':'))
		value = skip_blanks(span_skip(value, 1));
	if (!unescape(key, &p->key, &out->stray_escape) ||
	    !unescape(value, &p->value, &out->stray_escape)) {
		p->error = "\\u is not followed by four hexadecimal digits";
		return false;
	}
	out->key = buf_span(&p->key);
	out->value = buf_span(&p->value);
	return true;
}

void properties_free(struct properties *p)
{
	buf_free(&p->joined);
	buf_free(&p->key);
	buf_free(&p->value);
}
