/* Syncs a file on a thread of its own, so that records keep moving meanwhile. One at a time. */
#pragma once

#include "base/waiter.h"

struct syncer;

struct syncer *syncer_open(void);

/* fd and path must last until syncer_done. */
void syncer_start(struct syncer *s, int fd, const char *path);

bool syncer_done(struct syncer *s, bool wait);
void syncer_watch(const struct syncer *s, struct waiter *w);
void syncer_close(struct syncer *s);
