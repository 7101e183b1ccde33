/*
 * The record: one line, either a bare body or "@@name=value name=value<TAB>body".
 *
 * Only this module knows how names, values and bodies that hold newlines are escaped; its callers
 * see the real bytes. A record borrows the line that it was parsed from and owns some scratch
 * space, so one zeroed struct serves a whole stream, and record_free follows the last.
 */
#pragma once

#include "base/buf.h"

/* The longest line, header field and escapes included, that a program passes on. */
#define RECORD_MAX (64 * MIB)

struct record {
	struct span body;
	bool has_field; /* set it to write the field even when that is empty */

	/* The rest is private. */
	struct span field; /* the encoded pairs */
	struct span cut;   /* a part of the body that patch replaces */
	struct span patch;
	bool multiline; /* the body may hold newlines */
	struct buf fields[2], bodies[2], name, value;
};

/* line has no newline. */
void record_parse(struct record *r, struct span line);

/* Starts a record with no headers around any bytes from outside, newlines included. */
void record_init(struct record *r, struct span body);

/* The same for bytes that are known to hold no newline, which saves looking. */
void record_init_line(struct record *r, struct span body);

/*
 * Appends the line and its newline. A body that would read as a header field gets an empty one
 * before it, so that text from outside cannot forge headers.
 */
void record_write(const struct record *r, struct buf *out);

/* Whether a line would read as having a header field. */
bool record_has_field(struct span line);

/* The body without a byte-order mark before it or a CR after it: what matching should look at. */
struct span record_text(const struct record *r);

/* Whether that text is empty or all spaces and tabs. */
bool record_is_blank(const struct record *r);

/* Copies body, which may be a part of the old one. The old one lasts until the next change. */
void record_set_body(struct record *r, struct span body);

/*
 * Has record_write put patch, which holds no newline, in place of a part of the body: a change at
 * no cost in copying. r->body does not show it, so it comes last, and patch must last until then.
 */
void record_patch(struct record *r, struct span part, struct span patch);

/* *value lasts until the next call on r. Of repeated names, the first counts. */
bool record_get(struct record *r, struct span name, struct span *value);

/* Bytes that are the same for two records only if all their headers are. */
static inline struct span record_headers_key(const struct record *r)
{
	return r->field;
}

/* Adds a header, or replaces it. Any bytes will do for both; an empty name becomes "_". */
void record_set(struct record *r, struct span name, struct span value);

/*
 * Adds a header without looking for its name, so a source can add any number in linear time.
 * Neither span may have come from r.
 */
void record_append(struct record *r, struct span name, struct span value);

void record_remove(struct record *r, struct span name);

/* Removes every header, and the field. */
void record_strip(struct record *r);

/*
 * Steps through the headers. *at starts as 0, and *name and *value last until the next call on r.
 * The headers must not change meanwhile.
 */
bool record_next_header(struct record *r, size_t *at, struct span *name, struct span *value);

/*
 * The timestamp header, in epoch milliseconds; a value under 10^11 is taken as seconds. False if
 * there is none, or it is no whole number, or it lies beyond the year 9999.
 */
bool record_timestamp(struct record *r, int64_t *wall);

/* A name on a command line must match [A-Za-z0-9_.-]+. Any other is a usage error. */
struct span record_header_name(const char *name);

bool record_is_name_byte(unsigned char byte);

void record_free(struct record *r);
