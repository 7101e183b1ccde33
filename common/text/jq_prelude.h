/*
 * What goes before a user's jq program. libjq's builtins that print, parse or compare numbers know
 * nothing of tags (jq_value.h), so the prelude shadows them with definitions that call back here.
 */
#pragma once

#include <jq.h>

#include "text/jq_value.h"
#include "text/record.h"

struct prelude {
	struct values values;
	struct record *record; /* for $headers */

	/* The rest is private. */
	jv input, op;
	struct buf text;
};

/* Makes p, which starts zeroed, answer the calls of jq's program. */
void prelude_attach(struct prelude *p, jq_state *jq);

/*
 * Appends the text to compile for program. If exact, its comparisons tell apart long numbers that
 * have the same double, and are several times slower.
 */
void prelude_wrap(const char *program, bool exact, struct buf *out);

/* Whether program can meet long numbers that are not in its input. */
bool prelude_makes_numbers(const char *program);

void prelude_free(struct prelude *p);
