/*
 * Java properties files, read as java.util.Properties does: comments, "=", ":" or blanks after the
 * key, continued lines, and escapes. It differs in three ways: bytes stay as they are (so UTF-8
 * stays UTF-8), \uXXXX becomes UTF-8, and a byte-order mark at the start is skipped.
 */
#pragma once

#include "base/buf.h"

struct property {
	/* Each is followed by a NUL, and lasts until the next call. Blanks after a value are kept.
	 */
	struct span key, value;
	unsigned line; /* where the key starts, from 1 */

	/* The first character that lost a backslash which was no escape, as in \w; or 0. */
	char stray_escape;
};

/* Starts as { .rest = text }. */
struct properties {
	struct span rest;
	unsigned line;
	const char *error;
	struct buf joined, key, value;
};

/*
 * Yields every property in order, repeated keys included: in Java the last wins. False at the end,
 * or with error set if the one at out->line is malformed, for which Java refuses the whole file.
 */
bool properties_next(struct properties *p, struct property *out);

void properties_free(struct properties *p);
