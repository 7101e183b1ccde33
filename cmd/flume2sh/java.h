/*
 * Values in Java's little languages, in the form that Penstock's programs take. Each reports, at
 * the scope's key, what it cannot translate.
 */
#pragma once

#include "conf.h"

/* groups, unless NULL, gets the number of groups that capture. */
const char *java_regex(struct scope *s, const char *key, const char *regex, unsigned *groups);

/* The replacement for a regex with that many groups. */
const char *java_replacement(struct scope *s, const char *key, unsigned groups);

/* A Joda-Time pattern, for strptime. */
const char *java_time_format(struct scope *s, const char *key);

/* A name from the time zone database, or NULL if the key is not set. */
const char *java_zone(struct scope *s, const char *key);
