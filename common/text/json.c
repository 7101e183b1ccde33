/* Validating JSON, and stepping through it. */
#include <stdlib.h>

#include "base/units.h"
#include "text/json_scan.h"

static struct json_scanner scanners[4];
json_scan_fn *json_scanner;

/* Before main, so that threads need no lock. */
__attribute__((constructor)) static void choose_scanner(void)
{
	struct json_scanner *next = scanners;

#ifdef __x86_64__
	__builtin_cpu_init();
	if (__builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") &&
	    __builtin_cpu_supports("pclmul")) {
		/* CPUs from before VBMI2 slow their clocks for 512-bit vectors. */
		if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vbmi2"))
			*next++ = (struct json_scanner){ "avx512", json_scan_avx512 };
		if (__builtin_cpu_supports("avx2"))
			*next++ = (struct json_scanner){ "avx2", json_scan_avx2 };
	}
#endif
	*next = (struct json_scanner){ "portable", json_scan_portable };
	json_scanner = scanners[0].scan;
}

const struct json_scanner *json_scanners(void)
{
	return scanners;
}

static const char *skip_space(const char *p, const char *end)
{
	while (p < end && (unsigned char)*p <= ' ' &&
	       (*p == ' ' || *p == '\t' || *p == '\r' || *p == '\n'))
		p++;
	return p;
}

/* Past a separator and the space round it. */
static const char *skip_separator(const char *p, const char *end)
{
	p = skip_space(p, end);
	return p < end && *p != '}' ? skip_space(p + 1, end) : p;
}

/* For a string that stands alone; the scanner checks those inside arrays and objects. */
static const char *check_string(struct span rest)
{
	char meant[4];

	while (rest.len && (unsigned char)*rest.data >= ' ') {
		if (*rest.data == '"')
			return rest.data + 1;
		if (*rest.data != '\\')
			rest = span_skip(rest, 1);
		else if (!json_unescape(&rest, meant))
			break;
	}
	return NULL;
}

const char *json_walk(const char *p, const char *end, struct span key, const char **member)
{
	char stack[256];
	struct json_scan scan = { span_between(p, end), key, stack, sizeof(stack), NULL, false };

	*member = NULL;
	if (*p != '{' && *p != '[')
		return *p == '"' ? check_string(span_between(p + 1, end)) : json_scalar_end(p, end);

	const char *value_end = json_scanner(&scan);

	while (!value_end && scan.too_deep) {
		scan.too_deep = false;
		scan.stack_size *= 16;
		scan.stack = xrealloc(NULL, scan.stack_size, 1);
		value_end = json_scanner(&scan);
		free(scan.stack);
	}
	if (value_end && scan.key_end)
		*member = skip_separator(scan.key_end, end);
	return value_end;
}

const char *json_skip(const char *p, const char *end)
{
	const char *member;

	if (*p != '"')
		return json_walk(p, end, JSON_NO_KEY, &member);
	while ((p = memchr(p + 1, '"', (size_t)(end - p - 1)))) {
		const char *run = p;

		while (run[-1] == '\\')
			run--;
		if ((p - run) % 2 == 0)
			return p + 1;
		/* JSON inside a string is dense with quotes that follow a lone backslash. */
		while (end - p > 8 && !(json_matches(p + 1, '"') &
		                        (~json_matches(p, '\\') | json_matches(p - 1, '\\'))))
			p += 8;
	}
	return NULL;
}

struct span json_walk_text(struct span text, struct span key, const char **member)
{
	*member = NULL;
	if (!text.len)
		return SPAN("");
	if (span_starts(text, SPAN("\xef\xbb\xbf")))
		text = span_skip(text, 3);

	const char *end = span_end(text), *start = skip_space(text.data, end);
	const char *value_end = start < end ? json_walk(start, end, key, member) : NULL;

	if (!value_end || skip_space(value_end, end) != end)
		return SPAN("");
	return span_between(start, value_end);
}

struct span json_parse(struct span text)
{
	const char *member;

	return json_walk_text(text, JSON_NO_KEY, &member);
}

enum json_type json_type(struct span value)
{
	switch (value.len ? value.data[0] : 0) {
	case 0:
		return JSON_NONE;
	case 'n':
		return JSON_NULL;
	case 'f':
		return JSON_FALSE;
	case 't':
		return JSON_TRUE;
	case '"':
		return JSON_STRING;
	case '[':
		return JSON_ARRAY;
	case '{':
		return JSON_OBJECT;
	default:
		return JSON_NUMBER;
	}
}

struct span json_member(struct span value, const char *name)
{
	const char *member = NULL;

	if (json_type(value) == JSON_OBJECT)
		json_walk(value.data, span_end(value), span_of(name), &member);
	return member ? span_between(member, json_skip(member, span_end(value))) : SPAN("");
}

struct json_items json_items(struct span value)
{
	enum json_type type = json_type(value);

	if (type != JSON_ARRAY && type != JSON_OBJECT)
		return (struct json_items){ SPAN(""), false };

	const char *end = span_end(value) - 1;

	return (struct json_items){ span_between(skip_space(value.data + 1, end), end),
		                    type == JSON_OBJECT };
}

static struct span take_value(struct span *rest)
{
	const char *end = span_end(*rest);
	struct span value = span_between(rest->data, json_skip(rest->data, end));

	*rest = span_between(skip_separator(span_end(value), end), end);
	return value;
}

bool json_next(struct json_items *items, struct span *key, struct span *value)
{
	if (!items->rest.len || *items->rest.data == '}')
		return false;

	struct span name = items->keyed ? take_value(&items->rest) : SPAN("");

	if (key)
		*key = name;
	*value = take_value(&items->rest);
	return true;
}

bool json_enter(const struct json_items *array, struct json_items *members)
{
	const char *end = span_end(array->rest);

	if (json_type(array->rest) != JSON_OBJECT)
		return false;
	*members = (struct json_items){ span_between(skip_space(array->rest.data + 1, end), end),
		                        true };
	return true;
}

void json_leave(struct json_items *array, const struct json_items *members)
{
	const char *end = span_end(array->rest);

	array->rest = span_between(skip_separator(members->rest.data + 1, end), end);
}

bool json_integer(struct span value, int64_t *number)
{
	bool negative = span_starts(value, SPAN("-"));
	uint64_t size;

	if (!value.len || !units_parse_number(span_skip(value, negative), &size) ||
	    size > (uint64_t)INT64_MAX + negative)
		return false;
	*number = (int64_t)(negative ? -size : size);
	return true;
}

void json_add_compact(struct buf *out, struct span value)
{
	const char *end = span_end(value);

	for (const char *p = value.data, *next; p < end; p = skip_space(next, end)) {
		next = *p == '"' ? json_skip(p, end) : p + 1;
		buf_add_span(out, span_between(p, next));
	}
}
