#include "text/template.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"
#include "base/host.h"

#define TIME_ESCAPES "YymndejHkIlMSpaAbBcDstz"

struct part {
	struct part *next;
	enum {
		LITERAL,
		HEADER,
		TIME
	} kind;
	char escape;
	struct span name;
	struct buf text; /* the literal, the header's default, or the time at filled_for */
};

struct template
{
	struct part *parts;
	char *source;
	template_quote_fn *quote;
	int64_t round;
	int64_t time_unit; /* how often the text can change, or 0 if it has no time in it */
	int64_t filled_for;
};

static const char *parse_header(struct part *part, const char *p, const char *what)
{
	const char *name_end = p;
	const char *close = strchr(p, '}');

	while (record_is_name_byte((unsigned char)*name_end))
		name_end++;
	if (!close || name_end == p || (name_end != close && strncmp(name_end, ":-", 2) != 0))
		die_usage("'%%{%s' in %s is neither %%{header} nor %%{header:-default}", p, what);
	part->kind = HEADER;
	part->name = span_between(p, name_end);
	buf_add_span(&part->text, name_end == close ? SPAN(TEMPLATE_UNKNOWN)
	                                            : span_between(name_end + 2, close));
	return close + 1;
}

static const char *parse_host(struct part *part, const char *p, const char *what)
{
	static const struct {
		const char *word;
		const char *(*lookup)(void);
	} hosts[] = { { "localhost]", host_name },
		      { "ip]", host_address },
		      { "fqdn]", host_fqdn } };

	for (size_t i = 0; i < COUNT_OF(hosts); i++) {
		if (!strncasecmp(p, hosts[i].word, strlen(hosts[i].word))) {
			buf_add_text(&part->text, hosts[i].lookup());
			return p + strlen(hosts[i].word);
		}
	}
	die_usage("'%%[%s' in %s is none of %%[localhost], %%[ip] and %%[fqdn]", p, what);
}

static const char *parse_part(struct template *t, struct part *part, const char *p,
                              const char *what)
{
	if (*p != '%') {
		buf_add(&part->text, p, strcspn(p, "%"));
		return p + part->text.len;
	}
	if (p[1] == '{')
		return parse_header(part, p + 2, what);
	if (p[1] == '[')
		return parse_host(part, p + 2, what);
	if (p[1] == '%') {
		buf_add_byte(&part->text, '%');
		return p + 2;
	}
	if (!p[1] || !strchr(TIME_ESCAPES, p[1]))
		die_usage("unknown escape '%.2s' in %s (a percent sign is written %%%%)", p, what);
	part->kind = TIME;
	part->escape = p[1];
	t->time_unit = p[1] == 't' || t->time_unit == 1 ? 1 : SECOND;
	return p + 2;
}

struct template *template_compile(const char *text, const char *what, template_quote_fn *quote,
                                  int64_t round)
{
	struct template *t = xalloc(sizeof(*t));
	struct part **link = &t->parts;

	*t = (struct template){
		.source = xstrdup(text), .quote = quote, .round = round, .filled_for = NEVER
	};
	for (const char *p = t->source; *p; link = &(*link)->next) {
		*link = xalloc(sizeof(**link));
		p = parse_part(t, *link, p, what);
	}
	tzset();
	return t;
}

bool template_uses_time(const struct template *t)
{
	return t->time_unit != 0;
}

int64_t template_moment(const struct template *t, int64_t wall)
{
	return t->time_unit == SECOND ? wall / SECOND : wall * t->time_unit;
}

static void format_time(struct buf *out, char escape, const struct tm *tm)
{
	/* Where Flume's meaning differs from strftime's. */
	const char *format = escape == 'n'   ? "%-m"
	                     : escape == 'e' ? "%-d"
	                     : escape == 'k' ? "%-H"
	                     : escape == 'l' ? "%-I"
	                     : escape == 'c' ? "%a %b %-d %H:%M:%S %Y"
	                                     : (const char[]){ '%', escape, '\0' };

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
	out->len += strftime(buf_room(out, 64), 64, format, tm);
#pragma GCC diagnostic pop
}

static void fill_times(struct template *t, int64_t wall)
{
	time_t seconds = wall / SECOND;
	struct tm tm;

	localtime_r(&seconds, &tm);
	if (t->round >= SECOND) {
		/* On the clock face, so that a day on which the offset changes rounds like any
		 * other. */
		int of_day = (tm.tm_hour * 60 + tm.tm_min) * 60 + tm.tm_sec;
		int excess = of_day % (int)(t->round / SECOND);

		seconds -= excess;
		of_day -= excess;
		tm.tm_hour = of_day / 3600;
		tm.tm_min = of_day / 60 % 60;
		tm.tm_sec = of_day % 60;
	}
	for (struct part *part = t->parts; part; part = part->next) {
		if (part->kind != TIME)
			continue;
		part->text.len = 0;
		if (part->escape == 't' || part->escape == 's')
			buf_printf(&part->text, "%" PRId64, part->escape == 't' ? wall : seconds);
		else
			format_time(&part->text, part->escape, &tm);
	}
	t->filled_for = template_moment(t, wall);
}

bool template_expand(struct template *t, struct record *r, int64_t wall, struct buf *out)
{
	bool complete = true;

	if (t->time_unit && template_moment(t, wall) != t->filled_for)
		fill_times(t, wall);
	for (struct part *part = t->parts; part; part = part->next) {
		struct span value;

		if (part->kind != HEADER || !record_get(r, part->name, &value) || !value.len) {
			buf_add(out, part->text.data, part->text.len);
			complete &= part->kind != HEADER;
		} else if (t->quote) {
			t->quote(out, value);
		} else {
			buf_add_span(out, value);
		}
	}
	return complete;
}

void template_free(struct template *t)
{
	for (struct part *part = t->parts, *next; part; part = next) {
		next = part->next;
		buf_free(&part->text);
		free(part);
	}
	free(t->source);
	free(t);
}
