/* What all kinds of component share: tables of types, mapped commands, headers and templates. */
#include <ctype.h>
#include <strings.h>

#include "agent.h"

#define OWN_FILTERS "jcase jhdr jkeep jsub rxhdr rxkeep rxsub sethdr via fanout"
#define OWN_PROGRAMS                                                                               \
	OWN_FILTERS " spool hdfsput-route kafkaput esput avroput taildir kafkaget recv-*"
#define TIME_LETTERS "YymnbBdejaAHkIlpMSstDcz"
#define HEADER_BYTES "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

static struct list maps_used;

const char *type_of(struct scope *s)
{
	const char *type = conf_text(s, "type", NULL);

	s->line = conf_line(s, "type");
	if (!type) {
		conf_report(LEVEL_DROPPED, s, NULL, "left out, as in Flume: '%stype' is not set",
		            s->prefix);
		conf_ignore(s, "*");
	}
	return type;
}

bool type_is(const char *type, const char *name, const char *class)
{
	return (name && !strcasecmp(type, name)) ||
	       (class && text_starts(type, "org.apache.flume.") &&
	        text_ends(type, text_of(".%s", class)));
}

const char *map_find(const char *name)
{
	for (size_t i = options.maps.count; i; i -= 2) {
		if (text_is(options.maps.items[i - 2], name)) {
			list_add_new(&maps_used, name);
			return options.maps.items[i - 1];
		}
	}
	return NULL;
}

void map_check_all_used(void)
{
	for (size_t i = 0; i < options.maps.count; i += 2)
		if (!list_has(maps_used, options.maps.items[i]))
			report(LEVEL_ERROR, 0, "--map %s names nothing that takes a command",
			       options.maps.items[i]);
}

void map_add_stage(struct part *part, const char *command)
{
	struct pipeline *p = &part->pipeline;

	command += strspn(command, " \t");
	if (!*command)
		return;

	const char *program = text_of("%.*s", (int)strcspn(command, " \t"), command);
	const char *rest = command + strlen(program);
	bool own = text_among(program, OWN_PROGRAMS);

	part->headers.any = true;
	if (!own && !part->channel && !p->stages.count) {
		pipe_foreign_source(p, text_of("guard %s", command));
	} else if (text_among(program, OWN_FILTERS)) {
		pipe_filter(p, program);
		if (*rest)
			pipe_piece(p, rest + 1);
	} else {
		pipe_stage(p, command);
		part->gives_no_receipts |= !own;
		if (!own)
			conf_change(
				part->scope, NULL,
				"'%s' gives no receipts, so a crash can lose or repeat records; "
				"a filter can go behind 'via'",
				program);
	}
}

void map_or_gap(struct part *part, struct scope *s, const char *key, const char *name,
                const char *what)
{
	const char *command = map_find(name);

	if (command) {
		map_add_stage(part, command);
		return;
	}
	conf_error(s, key, "%s; give a command for it with --map %s COMMAND", what,
	           shell_quote(name));
	pipe_stage(&part->pipeline, "false MISSING");
	pipe_operand(&part->pipeline,
	             text_of("%s %s, line %u", s->kind, s->name, conf_line(s, key)));
	part->headers.any = true;
}

bool type_convert(const struct type *types, const char *type, struct part *part, struct scope *s)
{
	struct list names = { 0 };

	for (; types->convert; types++) {
		if (type_is(type, types->name, types->class)) {
			conf_ignore(s, types->tuning);
			types->convert(part, s);
			return true;
		}
		if (types->name)
			list_add(&names, types->name);
	}
	const char *nearest = text_nearest(type, names);
	const char *own = s == part->scope ? s->name : text_of("%s.%s", part->scope->name, s->name);

	if (strpbrk(type, " \t"))
		conf_mistake(s, "type", "Flume finds no class with a blank in its name");
	map_or_gap(part, s, "type", map_find(own) ? own : type,
	           text_of("Penstock has no counterpart of %s%s", type,
	                   nearest ? text_of(" (did you mean '%s'?)", nearest) : ""));
	conf_ignore(s, "*");
	return false;
}

bool headers_may_have(const struct headers *h, const char *name)
{
	return h->any || list_has(h->names, name);
}

void headers_add(struct headers *h, const char *name)
{
	if (name)
		list_add_new(&h->names, name);
}

bool template_has_time(const char *text)
{
	for (; (text = strchr(text, '%')) && text[1]; text += 2)
		if (strchr(TIME_LETTERS, text[1]))
			return true;
	return false;
}

void template_use_arrival_time(struct part *sink)
{
	if (headers_may_have(&sink->headers, "timestamp"))
		pipe_stage(&sink->pipeline, "sethdr --remove timestamp");
}

const char *template_of(struct part *sink, const char *key, const char *text, bool exact)
{
	struct buf out = { 0 };

	for (const char *p = text; *p; p++) {
		size_t len = *p == '%' && p[1] == '{' ? strspn(p + 2, HEADER_BYTES) : 0;

		if (*p != '%') {
			buf_add_byte(&out, *p);
		} else if (len && p[2 + len] == '}') {
			const char *name = text_of_span((struct span){ p + 2, len });

			if (!headers_may_have(&sink->headers, name))
				conf_mistake(sink->scope, key, "nothing sets the header '%s'%s",
				             name, text_suggest(name, sink->headers.names));
			buf_printf(&out, "%%{%s%s}", name, exact ? ":-" : "");
			p += 2 + len;
		} else if (p[1] == '[') {
			const char *name = text_of("%.*s", (int)strcspn(p + 2, "]"), p + 2);

			for (const char *c = p; c < p + 2 + strlen(name); c++)
				buf_add_byte(&out, (char)tolower((unsigned char)*c));
			if (strcasecmp(name, "localhost") != 0 && strcasecmp(name, "ip") != 0 &&
			    strcasecmp(name, "fqdn") != 0)
				conf_error(sink->scope, key, "%%[%s] is not localhost, ip or fqdn",
				           name);
			p += 1 + strlen(name);
		} else if (p[1] && strchr("%" TIME_LETTERS, p[1])) {
			buf_add(&out, p++, 2);
		} else if (isalnum((unsigned char)p[1]) || p[1] == '_') {
			p++;
			conf_mistake(sink->scope, key,
			             "Flume has no escape %%%c, and puts nothing there", *p);
		} else {
			buf_add_text(&out, "%%");
		}
	}
	return text_take(&out);
}
