/*
 * Text with Flume's escapes in it, for paths, topics and index names: %{header},
 * %{header:-default}, %[localhost], %[ip], %[fqdn], %%, and the time escapes of penstock(7), which
 * are filled in the local zone.
 */
#pragma once

#include "text/record.h"

/* What stands for a header that is missing or empty and has no default. */
#define TEMPLATE_UNKNOWN "unknown"

/* Appends a header's value in the form that is safe where the text is going. */
typedef void template_quote_fn(struct buf *out, struct span value);

struct template;

/*
 * An unknown escape is a usage error, in which what names the text. quote may be NULL. round,
 * unless 0, floors times to a multiple of itself within the local day.
 */
struct template *template_compile(const char *text, const char *what, template_quote_fn *quote,
                                  int64_t round);

bool template_uses_time(const struct template *t);

/* A number that is the same for two times only if they give the same text. */
int64_t template_moment(const struct template *t, int64_t wall);

/* Appends the text for a record. False if TEMPLATE_UNKNOWN or a default stood in for a header. */
bool template_expand(struct template *t, struct record *r, int64_t wall, struct buf *out);

void template_free(struct template *t);
