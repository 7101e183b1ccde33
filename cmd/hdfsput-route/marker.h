/*
 * Markers of complete time buckets. A bucket is a folder whose name depends on the time. Its marker
 * is the empty file _DONE.WRITER.RECORDS, which has its count in its name so that it appears whole.
 *
 * The journal counts a bucket's published records until a marker takes them in. The new total is
 * committed before the marker is made, so that a crash cannot have them added twice. For the main
 * thread. Without --marker, counts that an earlier run began are kept up and nothing else is done.
 */
#pragma once

#include "state.h"

/* Takes up the buckets in the journals. */
void marker_resume(void);

/* A piece keeps its bucket from being complete until it is released, under its state's lock. */
void marker_hold(const struct piece *p);
void marker_release(const struct piece *p, uint64_t records_published);

/* Under the lock of s: every record before one with this event time is in a piece that is held. */
void marker_advance(struct state *s, int64_t event_time);

/* Whether any bucket has yet to be marked. */
bool marker_waiting(void);

void marker_pump(void);

/* Whether all that can be marked has been. */
bool marker_idle(void);

void marker_close(void);
