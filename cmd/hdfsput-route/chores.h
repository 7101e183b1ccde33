/*
 * Work on the side, which never holds records up: a first look at the cluster, so that a wrong host
 * is heard of at once, and sweeps of the temporary names that were given up. For the main thread.
 */
#pragma once

#include "base/waiter.h"

void chores_init(void);
void chores_pump(void);
void chores_watch(struct waiter *w);

/* Asks for a last sweep, and says whether that is over. */
bool chores_finish(void);

/* After pool_close. */
void chores_close(void);
