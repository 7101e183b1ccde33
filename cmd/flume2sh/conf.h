/*
 * The conf file, as Flume reads it. Every lookup is remembered: a setting that nothing has looked
 * up is one that Flume ignores, and the keys that were looked for are what its author may have
 * meant. So a converter looks up each key of its component, even one that turns out not to matter.
 */
#pragma once

#include "report.h"

struct setting {
	const char *key, *value;
	unsigned line;
	char stray_escape;
	bool used;
};

/* The settings whose keys share a prefix: those of the agent, or of one component. */
struct scope {
	const char *kind, *name; /* "sink", "k1" */
	const char *prefix;      /* "a1.sinks.k1." */
	unsigned line;           /* where it is listed or, once known, given its type */
	struct list known;       /* the keys looked for, without the prefix */
};

extern struct list conf_settings, conf_scopes;

/* variables holds NAME=VALUE for ${NAME}. Dies if the file cannot be read. */
void conf_load(const char *path, struct list variables);

/* The agent of that name or, given NULL, the only one. Dies if there is none such. */
struct scope *conf_agent(const char *name);

/* Whether the file defines an agent of that name in earnest, and not by a slip. */
bool conf_is_agent(const char *name);

/* The names that key lists, each once. */
struct list conf_names(struct scope *s, const char *key);

/* A scope for each of those names: for "sinks", a1.sinks.k1. and so on. */
struct list conf_children(struct scope *s, const char *key, const char *kind);

/* The value, with its variables filled in, or fallback. */
const char *conf_text(struct scope *s, const char *key, const char *fallback);

/* The same, but a missing value is an error, and gives "". */
const char *conf_need(struct scope *s, const char *key);

bool conf_flag(struct scope *s, const char *key, bool fallback);
long long conf_number(struct scope *s, const char *key, long long fallback);

/* A value that must be a header's name. */
const char *conf_header(struct scope *s, const char *key, const char *fallback);

/* What follows prefix in each key that starts with it. It looks nothing up. */
struct list conf_under(const struct scope *s, const char *prefix);

/* Accepts keys that need no counterpart. Spaces separate them, and one may end in '*'. */
void conf_ignore(struct scope *s, const char *keys);

/* Whether the key is set. It looks nothing up. */
bool conf_has(const struct scope *s, const char *key);

/* The key's line or, if it is NULL or not set, the scope's. */
unsigned conf_line(const struct scope *s, const char *key);

/* Reports at conf_line, after the component's name. */
#define conf_report(level, s, key, ...)                                                            \
	report(level, conf_line(s, key), "%s %s: %s", (s)->kind, (s)->name, text_of(__VA_ARGS__))
#define conf_error(s, key, ...) conf_report(LEVEL_ERROR, s, key, __VA_ARGS__)
#define conf_mistake(s, key, ...) conf_report(LEVEL_MISTAKE, s, key, __VA_ARGS__)
#define conf_change(s, key, ...) conf_report(LEVEL_CHANGE, s, key, __VA_ARGS__)
