/* Inside the JSON module: the scanner of arrays and objects, in one form for each kind of CPU. */
#pragma once

#include <endian.h>

#include "text/json.h"

struct json_scan {
	struct span text; /* starts with [ or { */
	struct span key;  /* the member to look for, unless its data is NULL */
	char *stack;      /* the brackets that are open */
	size_t stack_size;

	const char *key_end; /* just after the last such key in the outermost object */
	bool too_deep;       /* the scan failed for want of stack */
};

/* Returns the end of the array or object, or NULL if it is not valid. */
typedef const char *json_scan_fn(struct json_scan *scan);

json_scan_fn json_scan_portable, json_scan_avx2, json_scan_avx512;

struct json_scanner {
	const char *name;
	json_scan_fn *scan;
};

/* The scanners that this CPU can run, fastest first, up to one with no name. */
const struct json_scanner *json_scanners(void);

/* The one in use: the fastest, unless a test has changed it. */
extern json_scan_fn *json_scanner;

/* The end of the valid value at p, or NULL. For an object, *member is where key's value starts. */
const char *json_walk(const char *p, const char *end, struct span key, const char **member);

/* The same for a value that is known to be valid. */
const char *json_skip(const char *p, const char *end);

/* Validates text as json_parse does, and meanwhile looks for key as json_walk does. */
struct span json_walk_text(struct span text, struct span key, const char **member);

/* The end of one or more digits at p, or NULL. */
static inline const char *json_digits_end(const char *p, const char *end)
{
	const char *start = p;

	while (p < end && *p >= '0' && *p <= '9')
		p++;
	return p > start ? p : NULL;
}

/* The end of a number whose whole part ends at p, or NULL. */
static inline const char *json_fraction_end(const char *p, const char *end)
{
	if (p < end && *p == '.' && !(p = json_digits_end(p + 1, end)))
		return NULL;
	if (p == end || (*p | 0x20) != 'e')
		return p;
	p++;
	return json_digits_end(p + (p < end && (*p == '+' || *p == '-')), end);
}

/* The end of the number, true, false or null at p, or NULL. */
static inline const char *json_scalar_end(const char *p, const char *end)
{
	if (end - p >= 4 && (!memcmp(p, "null", 4) || !memcmp(p, "true", 4)))
		return p + 4;
	if (end - p >= 5 && !memcmp(p, "false", 5))
		return p + 5;
	p += *p == '-';
	p = p < end && *p == '0' ? p + 1 : json_digits_end(p, end);
	return p ? json_fraction_end(p, end) : NULL;
}

/* If the string whose contents start at p stands for bytes, its end; else NULL. */
static inline const char *json_string_match(const char *p, const char *end, struct span bytes)
{
	for (size_t at = 0; p < end;) {
		if (*p == '"')
			return at == bytes.len ? p + 1 : NULL;
		if (*p != '\\') {
			if (at == bytes.len || *p++ != bytes.data[at++])
				return NULL;
			continue;
		}
		char meant[4];
		struct span rest = span_between(p, end);
		size_t len = json_unescape(&rest, meant);

		if (!len || !span_starts(span_skip(bytes, at), (struct span){ meant, len }))
			return NULL;
		at += len;
		p = rest.data;
	}
	return NULL;
}

#define JSON_NO_KEY ((struct span){ NULL, 0 })

/* Of the 8 bytes at p, the nth sets bit 8n + 7 if it is that byte. */
static inline uint64_t json_matches(const char *p, char byte)
{
	const uint64_t low = 0x7f7f7f7f7f7f7f7fu;
	uint64_t word;

	memcpy(&word, p, sizeof(word));
	word = le64toh(word) ^ 0x0101010101010101u * (unsigned char)byte;
	return ~(((word & low) + low) | word | low);
}
