/*
 * Between JSON text and libjq's values, without loss.
 *
 * libjq 1.6 keeps only a double of each number, later versions respell some, and all of them forget
 * escapes and replace bytes that are not UTF-8. So a value that libjq would not write back as it
 * was read carries a tag, which names its source text. A tag goes wherever the value is copied, and
 * a computed value has none. A stray byte stands as a code point from U+10FF80 up.
 */
#pragma once

#include <jv.h>

#include "text/json.h"

/* libjq recurses into values, on the C stack. */
#define VALUE_DEPTH_MAX 1000

/* A double holds any number of this many digits. */
#define VALUE_EXACT_DIGITS 15

/* The tags that are in use. It starts zeroed. */
struct values {
	bool locate; /* tag every string that is no key, and no key */

	/* The rest is private. */
	struct buf sources, decoded, mapped;
	bool stray_bytes;
	jv keys[256]; /* recent ones, which saves making and hashing them for each record */
};

/* json is a valid value, which must last until values_forget. Too deep a one gives an invalid jv.
 */
jv values_read(struct values *v, struct span json);

/* The same for a string that holds JSON text. Consumes it. */
jv values_parse(struct values *v, jv string);

/* A string of any bytes. */
jv values_string(struct values *v, struct span bytes);

/* The text that value was read from, if it has a tag; else an empty span. Borrows value. */
struct span values_source(const struct values *v, jv value);

/*
 * Appends compact JSON, with strings as they were escaped or, if respell, as jq escapes them.
 * Borrows value. False if it is too deep.
 */
bool values_write(struct values *v, jv value, bool respell, struct buf *out);

/* Whether two of the numbers that were read may differ, and yet have the same double. */
bool values_collide(const struct values *v);

/* Ends all tags. */
void values_forget(struct values *v);

void values_free(struct values *v);

/* Borrows string, and lasts as long as it does. */
static inline struct span values_bytes(jv string)
{
	return (struct span){ jv_string_value(string),
		              (size_t)jv_string_length_bytes(jv_copy(string)) };
}
