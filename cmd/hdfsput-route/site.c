/* Needs: expat */
#include "site.h"

#include <ctype.h>
#include <errno.h>
#include <expat.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"

#define FILE_LIMIT (16 * MIB)
#define VALUE_LIMIT MIB
#define INCLUDE_LIMIT 64    /* files in all */
#define SUBSTITUTE_LIMIT 20 /* in one value, as in Hadoop */
#define XINCLUDE "http://www.w3.org/2001/XInclude "

struct setting {
	struct buf value;
	char *expanded;
	bool final;
};

/* A property's parts, which may be its elements or its attributes. */
enum {
	NAME,
	VALUE,
	FINAL,
	PARTS
};
static const char *const part_names[PARTS] = { "name", "value", "final" };

struct reader {
	struct site *site;
	const char *path;
	unsigned *files;
	struct buf parts[PARTS];
	struct buf *open_part;
	char *missing;     /* the file of the open include, if it is absent and has no fallback */
	unsigned skipping; /* how deep inside a fallback that is not needed */
};

static bool read_file(struct site *site, const char *path, unsigned *files);

struct span site_trim(struct span s)
{
	while (s.len && isspace((unsigned char)s.data[0]))
		s = span_skip(s, 1);
	while (s.len && isspace((unsigned char)s.data[s.len - 1]))
		s.len--;
	return s;
}

static struct buf *part_named(struct reader *r, const char *name)
{
	for (int i = 0; i < PARTS; i++)
		if (!strcmp(name, part_names[i]))
			return &r->parts[i];
	return NULL;
}

static void include(struct reader *r, const char *href)
{
	if (!strncmp(href, "file:", 5))
		href += 5;

	int dir_len = href[0] == '/' ? 0 : strrchr(r->path, '/') + 1 - r->path;
	char *path = xprintf("%.*s%s", dir_len, r->path, href);

	if (read_file(r->site, path, r->files)) {
		free(path);
	} else {
		free(r->missing);
		r->missing = path;
	}
}

static void start_element(void *arg, const char *name, const char **attributes)
{
	struct reader *r = arg;

	if (r->skipping || (!strcmp(name, XINCLUDE "fallback") && !r->missing)) {
		r->skipping++;
	} else if (!strcmp(name, XINCLUDE "fallback")) {
		free(r->missing);
		r->missing = NULL;
	} else if (!strcmp(name, XINCLUDE "include")) {
		for (; *attributes; attributes += 2)
			if (!strcmp(attributes[0], "href"))
				include(r, attributes[1]);
	} else if (!strcmp(name, "property")) {
		for (int i = 0; i < PARTS; i++)
			buf_clear(&r->parts[i]);
		for (struct buf *part; *attributes; attributes += 2)
			if ((part = part_named(r, attributes[0])))
				buf_add_text(part, attributes[1]);
	} else if ((r->open_part = part_named(r, name))) {
		buf_clear(r->open_part);
	}
}

static void take_text(void *arg, const char *text, int len)
{
	struct reader *r = arg;

	if (r->open_part)
		buf_add(r->open_part, text, len);
}

static void end_property(struct reader *r)
{
	struct map_entry *entry = map_put(&r->site->settings, site_trim(buf_span(&r->parts[NAME])));
	struct setting *s = entry->value = entry->value ?: xalloc(sizeof(*s));

	if (s->final)
		return;
	s->final = span_equal(site_trim(buf_span(&r->parts[FINAL])), SPAN("true"));
	buf_clear(&s->value);
	buf_add_span(&s->value, site_trim(buf_span(&r->parts[VALUE])));
}

static void end_element(void *arg, const char *name)
{
	struct reader *r = arg;

	r->open_part = NULL;
	if (r->skipping)
		r->skipping--;
	else if (!strcmp(name, "property"))
		end_property(r);
	else if (!strcmp(name, XINCLUDE "include") && r->missing)
		die(STATUS_NO_INPUT, "cannot read '%s', which '%s' includes: %s", r->missing,
		    r->path, strerror(ENOENT));
}

/* False if there is no such file. */
static bool read_file(struct site *site, const char *path, unsigned *files)
{
	struct reader r = { .site = site, .path = path, .files = files };
	struct buf xml = { 0 };

	if (++*files > INCLUDE_LIMIT)
		die(STATUS_DATA, "cannot read '%s': over %d files include one another", path,
		    INCLUDE_LIMIT);
	if (io_read_file(path, &xml, FILE_LIMIT) < 0) {
		if (errno != ENOENT)
			die(STATUS_NO_INPUT, "cannot read '%s': %m", path);
		buf_free(&xml);
		return false;
	}

	XML_Parser parser = XML_ParserCreateNS(NULL, ' ');

	if (!parser)
		die(STATUS_SYSTEM, "out of memory");
	XML_SetUserData(parser, &r);
	XML_SetElementHandler(parser, start_element, end_element);
	XML_SetCharacterDataHandler(parser, take_text);
	if (XML_Parse(parser, buf_text(&xml), xml.len, true) != XML_STATUS_OK)
		die(STATUS_DATA, "cannot use '%s': line %lu: %s", path,
		    (unsigned long)XML_GetCurrentLineNumber(parser),
		    XML_ErrorString(XML_GetErrorCode(parser)));
	XML_ParserFree(parser);
	for (int i = 0; i < PARTS; i++)
		buf_free(&r.parts[i]);
	buf_free(&xml);
	return true;
}

void site_load(struct site *site)
{
	static const char *const names[] = { "core-site.xml", "hdfs-site.xml" };
	const char *dir = getenv("HADOOP_CONF_DIR");
	unsigned files = 0;

	*site = (struct site){ .dir = dir && *dir ? dir : NULL };
	for (size_t i = 0; site->dir && i < COUNT_OF(names); i++) {
		char *path = xprintf("%s/%s", site->dir, names[i]);

		read_file(site, path, &files);
		free(path);
	}
}

static void free_setting(void *value)
{
	struct setting *s = value;

	buf_free(&s->value);
	free(s->expanded);
	free(s);
}

void site_free(struct site *site)
{
	map_free(&site->settings, free_setting);
}

/* Appends what stands for ${name}. False if nothing does. */
static bool add_variable(struct site *site, struct buf *out, struct span name)
{
	if (!span_starts(name, SPAN("env."))) {
		struct setting *s = map_get(&site->settings, name);

		if (s)
			buf_add_span(out, buf_span(&s->value));
		return s != NULL;
	}

	/* As in the shell: NAME, NAME-DEFAULT or NAME:-DEFAULT. */
	char *variable = span_dup(span_skip(name, 4));
	char *dash = strchr(variable, '-');
	bool colon = dash && dash > variable && dash[-1] == ':';

	if (dash)
		dash[-colon] = '\0';

	const char *value = getenv(variable);

	if (dash && (!value || (colon && !*value)))
		value = dash + 1;
	if (value)
		buf_add_text(out, value);
	free(variable);
	return value != NULL;
}

/* Fills in the first innermost variable. False if there is none, or it is unknown. */
static bool substitute(struct site *site, struct buf *value)
{
	const char *text = buf_text(value), *start = strstr(text, "${");
	const char *end = start ? strchr(start, '}') : NULL;
	struct buf next = { 0 };

	if (!end)
		return false;
	for (const char *inner; (inner = memmem(start + 2, end - start - 2, "${", 2));)
		start = inner;
	buf_add_span(&next, span_between(text, start));

	bool known = add_variable(site, &next, span_between(start + 2, end));

	buf_add_text(&next, end + 1);
	if (known)
		buf_swap(value, &next);
	buf_free(&next);
	return known;
}

const char *site_get(struct site *site, const char *format, ...)
{
	char name[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);

	struct setting *s = map_get(&site->settings, span_of(name));

	if (s && !s->expanded) {
		struct buf value = { 0 };

		buf_add_span(&value, buf_span(&s->value));
		for (int i = 0; substitute(site, &value); i++)
			if (i == SUBSTITUTE_LIMIT || value.len > VALUE_LIMIT)
				die(STATUS_DATA, "cannot use %s in '%s': its variables never end",
				    name, site->dir);
		s->expanded = span_dup(buf_span(&value));
		buf_free(&value);
	}
	return s && s->expanded[0] ? s->expanded : NULL;
}
