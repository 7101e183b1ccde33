/* The settings that no converter looked up: why Flume ignores each, and what was likely meant. */
#include "agent.h"

#define MAX_REPORTS 200

/* Keys that other stock components have, and that are copied along by habit. */
#define STOCK_KEYS                                                                                 \
	"bind host hostname port channel *[bB]atch[sS]ize batch* threads capacity keep-alive "     \
	"transactionCapacity *Header *HeaderKey deserializer* kafka.* consumer.* zookeeper* "      \
	"charset inputCharset encoding shell restart* logStdErr positionFile filegroups.* "        \
	"headers.* fileSuffix deletePolicy *Pattern max-line-length eventSize keepFields "         \
	"interceptor* selector.* readBufferSize"

/* The innermost component whose prefix the key has. */
static struct scope *owner_of(const char *key)
{
	struct scope *owner = NULL;

	LIST_EACH(struct scope, s, conf_scopes)
		if (text_starts(key, s->prefix))
			owner = s;
	return owner;
}

/* A key of s that differs by a slip, or by a first part such as "hdfs.". */
static const char *likely_key(const struct scope *s, const char *key)
{
	const char *nearest = text_nearest(key, s->known), *dot = strchr(key, '.');

	LIST_EACH(const char, known, s->known) {
		const char *last = strchr(known, '.');

		if (!nearest && ((last && text_distance(key, last + 1) < 2) ||
		                 (dot && text_is(dot + 1, known))))
			nearest = known;
	}
	return nearest;
}

const char *leftovers_foreign_key(struct scope *source)
{
	const char *first = NULL;

	conf_ignore(source, "interceptors selector.type");
	LIST_EACH(struct setting, setting, conf_settings) {
		if (setting->used || !text_starts(setting->key, source->prefix))
			continue;

		const char *key = setting->key + strlen(source->prefix);

		if (text_among(key, STOCK_KEYS " interceptors.* selector*") ||
		    likely_key(source, key))
			continue;
		setting->used = true;
		first = first ? first : key;
	}
	return first;
}

/* For a key of the form LIST.NAME.REST, where the owner's LIST lacks NAME. */
static bool report_unlisted(const struct setting *setting, const struct scope *owner,
                            const char *key)
{
	static struct list reported;
	struct list parts = list_split(key, "."), names = { 0 };

	if (parts.count < 3 || !text_among(parts.items[0], "sources channels sinks sinkgroups "
	                                                   "interceptors serializers"))
		return false;

	const char *list = text_of("%s%s", owner->prefix, (const char *)parts.items[0]);
	const char *name = parts.items[1], *whole = text_of("%s.%s", list, name);
	const char *rest = key + strlen(parts.items[0]) + strlen(name) + strlen("..");

	LIST_EACH(const struct scope, s, conf_scopes)
		if (text_is(s->prefix, text_of("%s.%s.", list, s->name)) && !conf_has(s, rest))
			list_add(&names, s->name);

	const char *suggestion = text_suggest(name, names);

	/* A slip is made line by line, but a retired component is news once. */
	if (*suggestion || !list_has(reported, whole))
		report(LEVEL_MISTAKE, setting->line,
		       "Flume ignores '%s', as '%s' does not list %s%s", setting->key, list, name,
		       suggestion);
	list_add(&reported, whole);
	return true;
}

static void report_leftover(const struct setting *setting)
{
	const struct scope *owner = owner_of(setting->key);
	const char *key = setting->key;

	if (!owner) {
		const char *rest = key + strcspn(key, ".");

		report(LEVEL_MISTAKE, setting->line,
		       "Flume ignores '%s', which is not of agent %s%s", key, agent.scope->name,
		       text_among(rest, ".sources* .channels* .sink*")
		               ? text_of("; did you mean '%s%s'?", agent.scope->name, rest)
		               : "");
		return;
	}
	if (text_ends(key, ".")) {
		report(LEVEL_MISTAKE, setting->line,
		       "Flume ignores this line, as a blank ends the key at '%s'; remove the blank",
		       key);
		return;
	}
	key += strlen(owner->prefix);
	if (report_unlisted(setting, owner, key))
		return;

	const char *likely = likely_key(owner, key);

	report(LEVEL_MISTAKE, setting->line, "%s %s: Flume ignores the key '%s'%s", owner->kind,
	       owner->name, key, likely ? text_of("; did you mean '%s'?", likely) : "");
}

void leftovers_report(void)
{
	unsigned count = 0;

	conf_ignore(agent.scope, "configfilters configfilters.*");
	LIST_EACH(const struct setting, setting, conf_settings) {
		const char *first = text_of("%.*s", (int)strcspn(setting->key, "."), setting->key);

		if (setting->used || (!text_is(first, agent.scope->name) && conf_is_agent(first)))
			continue;
		if (++count > MAX_REPORTS) {
			report(LEVEL_MISTAKE, setting->line,
			       "Flume ignores more lines from here on");
			return;
		}
		report_leftover(setting);
	}
}
