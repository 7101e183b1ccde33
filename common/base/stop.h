/*
 * Stopping. SIGINT and SIGTERM only ask: the program drains, commits and returns from main. If it
 * is still there after STOP_LIMIT, or Ctrl-C is pressed again, it is ended with STATUS_AGAIN, which
 * is as safe as any other crash.
 */
#pragma once

#include "base/waiter.h"

#define STOP_LIMIT (28 * SECOND)

/* Catches the signals and ignores SIGPIPE. Opening an inlet or an outlet does this. */
void stop_init(void);

/* Asks as a signal would. */
void stop_request(void);

bool stop_requested(void);

/* When the process will be ended, by clock_now, or NEVER. */
int64_t stop_deadline(void);

/* Wakes w for a stop or a hangup. Each thread is woken once for a stop. */
void stop_watch(struct waiter *w);

/* From now on SIGHUP does not end the process, and stop_take_hangup reports each one. */
void stop_catch_hangup(void);
bool stop_take_hangup(void);

/* Ends the process as a write to a closed pipe would: silently, by SIGPIPE. */
_Noreturn void stop_by_broken_pipe(void);
