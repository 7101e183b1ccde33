/* Respelling the words in a JSON string. */
#pragma once

#include "base/buf.h"

struct casing;

/* An unknown name is a usage error. */
struct casing *casing_open(const char *name);

/*
 * Respells string, which has its quotes, as has *result; that lasts until the next call. False if
 * string is not UTF-8: in GBK or Shift JIS, half of a character can look like a letter.
 */
bool casing_apply(struct casing *c, struct span string, struct span *result);

void casing_free(struct casing *c);
