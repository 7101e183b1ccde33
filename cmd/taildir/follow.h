/* The main loop: find the files, identify them, and send their batches in turn. */
#pragma once

#include "flow/source.h"

/* The ledger must be open. Returns once there is no more to do, and all is acknowledged. */
void follow(struct source *src, const char *home);
