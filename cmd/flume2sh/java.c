/* Needs: libpcre2-8 */
#include "java.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define POSIX_CLASSES                                                                              \
	"Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space"

/* Translates the \p{NAME} or \P{NAME} at p, which ends at end. */
static void add_property(struct buf *out, const char *p, const char *end, bool in_class)
{
	const char *name = text_of_span(span_between(p + 3, end));

	if (!text_among(name, POSIX_CLASSES)) {
		buf_printf(out, "\\%c{%s}", p[1], name + (text_starts(name, "Is") ? 2 : 0));
		return;
	}
	buf_printf(out, "%s[:%s", in_class ? "" : "[", p[1] == 'P' ? "^" : "");
	for (; *name; name++)
		buf_add_byte(out, (char)tolower((unsigned char)*name));
	buf_printf(out, ":]%s", in_class ? "" : "]");
}

/* Translates the escape at p, and returns what follows it. */
static const char *add_escape(struct buf *out, const char *p, bool in_class)
{
	const char *end;

	if (p[1] == 'u' && strspn(p + 2, "0123456789abcdefABCDEF") >= 4) {
		buf_printf(out, "\\x{%.4s}", p + 2);
		return p + 6;
	}
	if (tolower((unsigned char)p[1]) == 'p' && p[2] == '{' && (end = strchr(p, '}'))) {
		add_property(out, p, end, in_class);
		return end + 1;
	}
	if (p[1] == 'Q')
		end = (end = strstr(p, "\\E")) ? end + 2 : p + strlen(p);
	else
		end = p + (p[1] ? 2 : 1);
	buf_add_span(out, span_between(p, end));
	return end;
}

static pcre2_code *compile(const char *regex, uint32_t options, int *error)
{
	PCRE2_SIZE at;

	return pcre2_compile((PCRE2_SPTR)regex, PCRE2_ZERO_TERMINATED, options, error, &at, NULL);
}

const char *java_regex(struct scope *s, const char *key, const char *regex, unsigned *groups)
{
	struct buf out = { 0 };
	const char *members = NULL; /* where those of an open character class start */
	uint32_t count = 0;
	int error;

	for (const char *p = regex; *p;) {
		if (*p == '\\') {
			p = add_escape(&out, p, members);
			continue;
		}
		if (members && (*p == '[' || text_starts(p, "&&")))
			conf_error(s, key,
			           "PCRE has no '[' or '&&' within [...]; rewrite the regex");
		else if (*p == '[')
			members = p + 1 + (p[1] == '^');
		else if (*p == ']' && p != members)
			members = NULL;
		buf_add_byte(&out, *p++);
	}
	regex = text_take(&out);

	pcre2_code *code = compile(regex, PCRE2_UTF, &error);

	if (code || (code = compile(regex, 0, &error))) {
		pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &count);
		pcre2_code_free(code);
	} else {
		PCRE2_UCHAR cause[160];

		pcre2_get_error_message(error, cause, sizeof(cause));
		conf_error(s, key, "bad regex '%s': %s", regex, (const char *)cause);
	}
	if (groups)
		*groups = count;
	return regex;
}

const char *java_replacement(struct scope *s, const char *key, unsigned groups)
{
	struct buf out = { 0 };

	for (const char *p = conf_text(s, key, ""); *p; p++) {
		if (*p == '\\' && p[1]) {
			/* In Java, \n and \1 are a plain n and 1. */
			p++;
			buf_printf(&out, "%s%c", strchr("\\$", *p) ? "\\" : "", *p);
		} else if (*p == '$' && isdigit((unsigned char)p[1])) {
			unsigned group = (unsigned)(*++p - '0');

			while (isdigit((unsigned char)p[1]) &&
			       group * 10 + (unsigned)(p[1] - '0') <= groups)
				group = group * 10 + (unsigned)(*++p - '0');
			if (group > groups)
				conf_error(s, key, "the regex has no group %u", group);
			buf_printf(&out, isdigit((unsigned char)p[1]) ? "${%u}" : "$%u", group);
		} else if (*p == '\\' || (*p == '$' && p[1] != '{')) {
			conf_error(s, key, "Java fails on a lone '%c'; write '\\\\%c'", *p, *p);
		} else {
			buf_add_byte(&out, *p);
		}
	}
	return text_take(&out);
}

static const char *time_field(const char *letters)
{
	static const struct {
		const char *letters, *field;
	} fields[] = {
		{ "yy YY", "%y" }, { "[yY]*", "%Y" }, { "M MM", "%m" }, { "M*", "%b" },
		{ "d*", "%d" },    { "D*", "%j" },    { "E*", "%a" },   { "H*", "%H" },
		{ "h*", "%I" },    { "a*", "%p" },    { "m*", "%M" },   { "s*", "%S" },
		{ "S*", "%f" },    { "Z ZZ", "%z" },
	};

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		if (text_among(letters, fields[i].letters))
			return fields[i].field;
	return NULL;
}

const char *java_time_format(struct scope *s, const char *key)
{
	struct buf out = { 0 };
	bool quoted = false;

	for (const char *p = conf_need(s, key); *p; p++) {
		if (*p == '\'' && p[1] != '\'') {
			quoted = !quoted;
		} else if (quoted || !isalpha((unsigned char)*p)) {
			p += *p == '\'';
			buf_printf(&out, "%s%c", *p == '%' ? "%" : "", *p);
		} else {
			const char *start = p;

			while (p[1] == *p)
				p++;

			const char *letters = text_of_span(span_between(start, p + 1));
			const char *field = time_field(letters);

			if (field)
				buf_add_text(&out, field);
			else
				conf_error(s, key, "strptime has no counterpart of '%s'", letters);
		}
	}
	return text_take(&out);
}

const char *java_zone(struct scope *s, const char *key)
{
	const char *zone = conf_text(s, key, NULL), *database = getenv("TZDIR");

	if (!zone || text_among(zone, "UTC GMT"))
		return zone ? "UTC" : NULL;
	/* The database counts hours to the west. */
	if (text_among(zone, "GMT[+-][0-9] GMT[+-][0-9][0-9] GMT[+-]*[0-9]:00 GMT[+-]*[0-9]00")) {
		long hours = strtol(zone + strlen("GMT"), NULL, 10);

		zone = text_of("Etc/GMT%+ld", labs(hours) < 100 ? -hours : -hours / 100);
	}
	if (access(text_of("%s/%s", database ? database : "/usr/share/zoneinfo", zone), R_OK) < 0)
		conf_error(s, key, "unknown time zone '%s'; give a name such as Asia/Shanghai",
		           zone);
	return zone;
}
