/*
 * Regular expressions: PCRE2 with its JIT, within limits. All matching is done by one thread.
 *
 * A subject that is valid UTF-8 is matched by characters, and any other by bytes, so that ".*"
 * spans GBK or binary too. A pattern that names characters beyond ASCII always matches by
 * characters. A program that uses this module says "Needs: libpcre2-8".
 */
#pragma once

#include "base/cli.h"
#include "text/record.h"

struct regex;

enum regex_flag {
	REGEX_CASELESS = 1,
	REGEX_LITERAL = 2, /* the pattern is a fixed string */
	REGEX_WHOLE = 4,   /* a match covers the whole subject */
};

enum regex_result {
	REGEX_NO_MATCH,
	REGEX_MATCH,

	/* Too much backtracking, stack or time: the answer is unknown. Counted, and reported once.
	 */
	REGEX_LIMIT,
};

/* A bad pattern is a usage error. pattern must outlast the regex. */
struct regex *regex_compile(const char *pattern, unsigned flags);

/* Finds the first match. Any bytes will do as a subject. */
enum regex_result regex_match(struct regex *re, struct span subject);

/* After a match: finds the next one in the same subject. */
enum regex_result regex_next(struct regex *re);

/* A group of the last match; 0 is all of it. False, and empty, if the group took no part. */
bool regex_group(const struct regex *re, unsigned group, struct span *text);

/* The highest group number. */
unsigned regex_group_count(const struct regex *re);

/* NULL for a group with no name. It lasts as long as the regex. */
const char *regex_group_name(const struct regex *re, unsigned group);

/* The number of the group with that name, or 0. */
unsigned regex_group_named(const struct regex *re, struct span name);

/* re may be NULL. */
void regex_free(struct regex *re);

/* The rest is for filters. */

#define REGEX_LIMIT_REASON "the regex reached its limit"

#define REGEX_OPTIONS(header, caseless)                                                            \
	CLI_TEXT('H', "header", "NAME", &(header), "match this header, not the body"),             \
		CLI_FLAG('i', "ignore-case", &(caseless),                                          \
	                 "let capital and small letters match each other")

/* What to match: the header of that name, or the body's text if it is empty. False if missing. */
static inline bool regex_subject(struct record *rec, struct span header, struct span *subject)
{
	if (header.len)
		return record_get(rec, header, subject);
	*subject = record_text(rec);
	return true;
}
