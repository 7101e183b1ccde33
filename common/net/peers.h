/* The inside of server.h: the listeners and the limits on connections. */
#pragma once

#include "net/server.h"

void peers_open(void);

/* Drops those that hold most, until all together hold no more than the limit. */
void peers_shed(void);

/* Drops those that have been silent too long. Call it about once a second. */
void peers_sweep(void);

void peers_stop_accepting(void);
void peers_drop_all(const char *why);
size_t peers_count(void);
