/*
 * A progress bar on stderr, with rate and time left, for work whose size is known in bytes.
 *
 * Call these whatever stderr is. The bar shows only where it spoils nothing: on a terminal, in the
 * foreground, once the work has lasted half a second, and not if the output goes to the terminal
 * or to a foreign pipe, which may end there. One thread uses it.
 */
#pragma once

#include <stdint.h>

/* done counts from 0 in this run; total may grow. Cheap enough to call for every batch. */
void progress_show(uint64_t done, uint64_t total);

/* Wipes the bar, if there is one. */
void progress_end(void);
