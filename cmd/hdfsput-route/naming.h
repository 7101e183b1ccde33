/*
 * Where records go, and what files are called. A path is
 *
 *	BASE / ROUTE . ID - RUN SUFFIX
 *
 * BASE is DEST up to the last slash before its first escape. ROUTE is the rest of DEST and the
 * prefix, expanded. ID is a count of microseconds, and RUN is random, which keeps writers apart.
 */
#pragma once

#include "state.h"
#include "text/record.h"

/* Checks DEST and the parts of names. A mistake is a usage error. */
void naming_init(void);
void naming_free(void);

bool naming_uses_time(void);

/* Records with the same headers and the same moment have the same route. */
int64_t naming_moment(int64_t wall);

/* Replaces the contents of route. False if the record lacks a header that is needed. */
bool naming_route(struct record *rec, int64_t wall, struct buf *route);

/* This run's place, and its base, which has no slash at its end. */
struct place *naming_base(const char **path);

/* The first event time after wall at which the record would go to another folder. */
int64_t naming_bucket_end(struct record *rec, int64_t wall);

/* Sets the place and the path of a piece that has its id. */
void naming_assign(struct piece *p, struct span route);

/* Whether a piece has the place and the base of this run; and a way to give it them. */
bool naming_is_current(const struct piece *p);
void naming_adopt(struct piece *p);

/* Gives p a temporary name that it never had: one for a growing file, or a hidden one. */
void naming_next_temp(struct piece *p, bool in_use);
