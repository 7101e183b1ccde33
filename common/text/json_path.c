/* The paths that the scanner can follow without libjq. */
#include <ctype.h>
#include <stdlib.h>

#include "text/json_scan.h"

struct step {
	struct span key; /* owned; its data is NULL for an index */
	int64_t index;
};

struct json_path {
	struct step *steps;
	size_t count;
};

static void add_step(struct json_path *path, struct span key, int64_t index)
{
	path->steps = xrealloc(path->steps, path->count + 1, sizeof(*path->steps));
	if (key.data)
		key.data = span_dup(key);
	path->steps[path->count++] = (struct step){ key, index };
}

/* These return what follows the step, or NULL if it is not plain. */

static const char *parse_literal(struct json_path *path, const char *p)
{
	const char *member, *end = *p ? json_walk(p, p + strlen(p), JSON_NO_KEY, &member) : NULL;
	struct buf scratch = { 0 };
	int64_t index;

	if (end && *p == '"')
		add_step(path, json_text(span_between(p, end), &scratch), 0);
	else if (end && json_integer(span_between(p, end), &index))
		add_step(path, JSON_NO_KEY, index);
	else
		end = NULL;
	buf_free(&scratch);
	return end;
}

static const char *parse_step(struct json_path *path, const char *p)
{
	if (*p == '.' && p[1] == '"')
		return parse_literal(path, p + 1);
	if (*p == '.' && (isalpha((unsigned char)p[1]) || p[1] == '_')) {
		const char *name = ++p;

		while (isalnum((unsigned char)*p) || *p == '_')
			p++;
		add_step(path, span_between(name, p), 0);
		return p;
	}
	p += *p == '.';
	if (*p != '[' || !(p = parse_literal(path, p + 1)))
		return NULL;
	return *p == ']' ? p + 1 : NULL;
}

struct json_path *json_path_compile(const char *expression)
{
	static const char spaces[] = " \t\n";
	const char *p = expression + strspn(expression, spaces);

	if (*p != '.')
		return NULL;

	struct json_path *path = xalloc(sizeof(*path));

	if (!p[1 + strspn(p + 1, spaces)])
		return path;
	while ((p = parse_step(path, p)))
		if (!p[strspn(p, spaces)])
			return path;
	json_path_free(path);
	return NULL;
}

struct json_path *json_path_of_key(struct span name)
{
	struct json_path *path = xalloc(sizeof(*path));

	add_step(path, name.len ? name : SPAN(""), 0);
	return path;
}

void json_path_free(struct json_path *path)
{
	if (!path)
		return;
	for (size_t i = 0; i < path->count; i++)
		free((char *)path->steps[i].key.data);
	free(path->steps);
	free(path);
}

/* Where an element starts, or NULL. A negative index counts from the end. */
static const char *element(struct span array, int64_t index)
{
	struct span item;

	if (index < 0)
		for (struct json_items items = json_items(array); json_next(&items, NULL, &item);)
			index++;
	for (struct json_items items = json_items(array); json_next(&items, NULL, &item); index--)
		if (!index)
			return item.data;
	return NULL;
}

enum json_result json_find(struct span text, const struct json_path *path, struct span *value)
{
	const char *member;
	struct span at =
		json_walk_text(text, path->count ? path->steps->key : JSON_NO_KEY, &member);
	const char *p = at.data, *end = span_end(at);

	*value = SPAN("");
	if (!at.len)
		return JSON_INVALID;
	for (size_t i = 0; i < path->count; i++) {
		const struct step *step = &path->steps[i];

		if (*p != (step->key.data ? '{' : '['))
			return *p == 'n' ? JSON_ABSENT : JSON_MISMATCH;
		if (i)
			end = json_walk(p, end, step->key, &member);
		p = step->key.data ? member : element(span_between(p, end), step->index);
		if (!p)
			return JSON_ABSENT;
	}
	*value = path->count ? span_between(p, json_skip(p, end)) : at;
	return JSON_FOUND;
}

struct span json_get(struct span value, const char *path)
{
	struct json_path *steps = json_path_compile(path);

	if (!steps)
		die(STATUS_BUG, "'%s' is no plain path", path);
	json_find(value, steps, &value);
	json_path_free(steps);
	return value;
}
