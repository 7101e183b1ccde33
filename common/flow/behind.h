/*
 * Writing to a regular file in the background, while the next batch is made. A process has one such
 * write at a time, which die lets finish. For a program with no other threads.
 */
#pragma once

#include "base/buf.h"

/* Finishes the last write, and starts this one. The bytes must last until it is finished. */
void behind_write(int fd, struct span bytes);

/* The size of the write that is not finished, or 0. */
size_t behind_unfinished(void);

/* Dies if the write has failed. */
void behind_finish(void);

/* The same, and ends the thread. */
void behind_close(void);
