#include "conf.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "base/io.h"
#include "base/map.h"
#include "text/properties.h"

#define MAX_FILE MIB
#define MAX_NAMES 1000 /* in a list, and components in an agent */

/* Keys whose values are code, in which '#' and "${" are at home. */
#define FREE_TEXT "*.regex *Pattern *.replaceString *.matching *.value *assword *.config"
#define NO_BREAK_SPACE "\xc2\xa0"

struct list conf_settings, conf_scopes;

static struct map by_key;
static struct list defined;

static const char *trimmed(struct span s)
{
	while (s.len && (unsigned char)s.data[0] <= ' ')
		s = span_skip(s, 1);
	while (s.len && (unsigned char)s.data[s.len - 1] <= ' ')
		s.len--;
	return text_of_span(s);
}

static void add_setting(const struct property *property)
{
	const char *key = trimmed(property->key);
	struct map_entry *entry = map_put(&by_key, span_of(key));
	struct setting *setting = entry->value;

	if (span_count(property->key, 0) || span_count(property->value, 0))
		die(STATUS_DATA, "%s:%u: a NUL byte; if the file is UTF-16, save it as UTF-8",
		    report_file, property->line);
	if (strstr(key, NO_BREAK_SPACE) || strstr(trimmed(property->value), NO_BREAK_SPACE))
		report(LEVEL_MISTAKE, property->line,
		       "a no-break space (U+00A0) is not a blank to Flume; type a plain one");
	if (setting) {
		report(LEVEL_MISTAKE, property->line,
		       "'%s' is also set on line %u, which Flume ignores; remove one", key,
		       setting->line);
	} else {
		setting = entry->value = pool_alloc(sizeof(*setting));
		list_add(&conf_settings, setting);
	}
	*setting = (struct setting){ key, trimmed(property->value), property->line,
		                     property->stray_escape, false };
}

void conf_load(const char *path, struct list variables)
{
	struct buf text = { 0 };
	struct property property;

	report_file = path;
	defined = variables;
	if (io_read_file(path, &text, MAX_FILE) < 0) {
		if (errno == EFBIG)
			die(STATUS_DATA, "'%s' is over 1 MiB, too much for a Flume conf", path);
		die(STATUS_NO_INPUT, "cannot read '%s': %m", path);
	}
	struct properties reader = { .rest = buf_span(&text) };

	while (properties_next(&reader, &property))
		add_setting(&property);
	if (reader.error)
		die(STATUS_DATA, "%s:%u: %s", path, property.line, reader.error);
	properties_free(&reader);
	buf_free(&text);
}

static struct setting *find(const char *prefix, const char *key)
{
	char *whole = xprintf("%s%s", prefix, key);
	struct setting *setting = map_get(&by_key, span_of(whole));

	free(whole);
	return setting;
}

bool conf_is_agent(const char *name)
{
	return !!find(name, ".sources") + !!find(name, ".channels") + !!find(name, ".sinks") >= 2;
}

static struct scope *add_scope(struct scope scope)
{
	struct scope *s = pool_alloc(sizeof(*s));

	if (conf_scopes.count > MAX_NAMES)
		die(STATUS_DATA, "%s: the agent has over %d components", report_file, MAX_NAMES);
	*s = scope;
	list_add(&conf_scopes, s);
	return s;
}

struct scope *conf_agent(const char *name)
{
	struct list agents = { 0 };

	LIST_EACH(const struct setting, setting, conf_settings) {
		const char *first = text_of("%.*s", (int)strcspn(setting->key, "."), setting->key);

		if (agents.count < MAX_NAMES && conf_is_agent(first))
			list_add_new(&agents, first);
	}
	if (!name && !agents.count)
		die(STATUS_DATA,
		    "%s: no agent: expected lines such as 'a1.sources = r1' and 'a1.channels = c1'",
		    report_file);
	if (!name && agents.count > 1)
		die_usage("%s has several agents (%s): choose one with -n", report_file,
		          list_join(agents, ", "));
	if (name && !conf_is_agent(name))
		die(STATUS_DATA, "%s: no agent '%s'%s", report_file, name,
		    agents.count ? text_of("; it has %s", list_join(agents, ", ")) : "");
	if (!name)
		name = agents.items[0];
	return add_scope((struct scope){ "agent", name, text_of("%s.", name), 0, { 0 } });
}

/* What ${reference} stands for, or NULL if it stays as it is. */
static const char *variable(const struct setting *setting, const char *reference)
{
	const char *fallback = strstr(reference, ":-"), *value = NULL;
	const char *name = fallback ? text_of_span(span_between(reference, fallback)) : reference;
	bool of_environment = text_starts(name, "env:");
	bool bare = !strpbrk(name, ":[");

	if (of_environment || text_starts(name, "sys:"))
		name += strlen("env:");
	LIST_EACH(const char, pair, defined)
		if (text_starts(pair, name) && pair[strlen(name)] == '=')
			value = pair + strlen(name) + 1;
	if (value)
		return value;

	struct setting *other = bare ? find("", name) : NULL;

	if (other && other != setting) {
		other->used = true;
		return other->value;
	}
	if (of_environment && (value = getenv(name))) {
		report(LEVEL_CHANGE, setting->line, "${%s} has the value that it had in flume2sh",
		       reference);
		return value;
	}
	if (fallback)
		return fallback + 2;
	if (!bare || !(text_among(setting->key, FREE_TEXT) || text_ends(setting->key, ".command")))
		report(LEVEL_ERROR, setting->line, "${%s} has no value; give it with -D %s=VALUE",
		       reference, name);
	return NULL;
}

static const char *with_variables(const struct setting *setting)
{
	struct buf out = { 0 };
	const char *rest = setting->value, *start, *end;

	while ((start = strstr(rest, "${")) && (end = strchr(start, '}'))) {
		bool escaped = start > rest && start[-1] == '$';
		const char *value =
			escaped ? NULL
				: variable(setting, text_of_span(span_between(start + 2, end)));

		buf_add_span(&out, span_between(rest, start - escaped));
		buf_add_span(&out, value ? span_of(value) : span_between(start, end + 1));
		if (out.len > MAX_FILE)
			die(STATUS_DATA, "%s:%u: the value grows past 1 MiB", report_file,
			    setting->line);
		rest = end + 1;
	}
	buf_add_text(&out, rest);
	return text_take(&out);
}

/* The slips that the properties syntax turns into part of a value. */
static void check_value(const struct setting *setting)
{
	static const char *const kinds[] = { "sources", "channels", "sinks" };
	const struct scope *agent = conf_scopes.items[0];
	const char *key = setting->key, *value = setting->value;
	char stray = setting->stray_escape;

	if (!*value)
		report(LEVEL_MISTAKE, setting->line, "'%s' is empty, so Flume uses its default",
		       key);
	if (stray && !strchr(":=#! \"'/", stray) && !text_ends(key, "assword"))
		report(LEVEL_MISTAKE, setting->line,
		       "Flume reads '\\%c' as '%c'; write '\\\\%c' to keep the backslash", stray,
		       stray, stray);
	if (strchr(value, '#') && !text_among(key, FREE_TEXT))
		report(LEVEL_MISTAKE, setting->line,
		       "'#' and what follows are part of the value; give a comment its own line");
	if (text_among(value, "\"*\" '*'") && !text_among(key, FREE_TEXT))
		report(LEVEL_MISTAKE, setting->line,
		       "the quotes are part of the value; remove them");
	for (size_t i = 0; i < COUNT_OF(kinds); i++)
		if (strstr(value, text_of("%s%s.", agent->prefix, kinds[i])) && strchr(value, '='))
			report(LEVEL_MISTAKE, setting->line,
			       "another setting is part of the value; give it its own line");
}

const char *conf_text(struct scope *s, const char *key, const char *fallback)
{
	struct setting *setting = find(s->prefix, key);

	if (s->known.count < MAX_NAMES)
		list_add_new(&s->known, key);
	if (!setting)
		return fallback;
	setting->used = true;
	check_value(setting);

	const char *value = with_variables(setting);

	return *value ? value : fallback;
}

const char *conf_need(struct scope *s, const char *key)
{
	const char *value = conf_text(s, key, "");

	if (!*value)
		conf_error(s, NULL, "'%s%s' must be set", s->prefix, key);
	return value;
}

bool conf_flag(struct scope *s, const char *key, bool fallback)
{
	const char *value = conf_text(s, key, fallback ? "true" : "false");

	if (strcasecmp(value, "true") != 0 && strcasecmp(value, "false") != 0)
		conf_mistake(s, key, "Flume takes '%s' for false; write true or false", value);
	return !strcasecmp(value, "true");
}

long long conf_number(struct scope *s, const char *key, long long fallback)
{
	const char *value = conf_text(s, key, NULL);
	char *end;

	if (!value)
		return fallback;
	errno = 0;

	long long number = strtoll(value, &end, 10);

	if (!*end && !errno)
		return number;
	conf_error(s, key, "%s must be a plain number, not '%s'", key, value);
	return fallback;
}

const char *conf_header(struct scope *s, const char *key, const char *fallback)
{
	const char *name = conf_text(s, key, fallback);

	if (name && text_among(name, "*[!A-Za-z0-9_.-]* .esc"))
		conf_error(s, key, "a header's name takes letters, digits and '_.-', unlike '%s'",
		           name);
	return name;
}

struct list conf_names(struct scope *s, const char *key)
{
	const char *value = conf_text(s, key, "");
	struct list names = { 0 }, words = list_split(value, " \t");

	if (words.count > MAX_NAMES)
		die(STATUS_DATA, "%s:%u: over %d names", report_file, conf_line(s, key), MAX_NAMES);
	if (strchr(value, ','))
		report(LEVEL_MISTAKE, conf_line(s, key),
		       "a comma becomes part of a name; separate names with spaces alone");
	LIST_EACH(const char, word, words)
		list_add_new(&names, word);
	return names;
}

struct list conf_children(struct scope *s, const char *key, const char *kind)
{
	struct list children = { 0 };

	LIST_EACH(const char, name, conf_names(s, key)) {
		const char *prefix = text_of("%s%s.%s.", s->prefix, key, name);

		list_add(&children,
		         add_scope((struct scope){ kind, name, prefix, conf_line(s, key), { 0 } }));
	}
	return children;
}

struct list conf_under(const struct scope *s, const char *prefix)
{
	struct list keys = { 0 };

	prefix = text_of("%s%s", s->prefix, prefix);
	LIST_EACH(const struct setting, setting, conf_settings)
		if (text_starts(setting->key, prefix))
			list_add(&keys, setting->key + strlen(prefix));
	return keys;
}

void conf_ignore(struct scope *s, const char *keys)
{
	LIST_EACH(const char, key, list_split(keys, " "))
		if (!strchr(key, '*'))
			list_add(&s->known, key);
	LIST_EACH(struct setting, setting, conf_settings) {
		if (text_starts(setting->key, s->prefix) &&
		    text_among(setting->key + strlen(s->prefix), keys)) {
			setting->used = true;
			check_value(setting);
		}
	}
}

bool conf_has(const struct scope *s, const char *key)
{
	return find(s->prefix, key);
}

unsigned conf_line(const struct scope *s, const char *key)
{
	const struct setting *setting = key ? find(s->prefix, key) : NULL;

	return setting ? setting->line : s->line;
}
