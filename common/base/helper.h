/* A thread that does one slow thing at a time, such as a sync, while its owner gets on. */
#pragma once

#include "base/waiter.h"

struct helper;

struct helper *helper_open(void);

/* The last task must have been found done. arg must last until this one is. */
void helper_start(struct helper *h, void (*task)(void *arg), void *arg);

/* True once for each task. */
bool helper_done(struct helper *h, bool wait);

void helper_watch(const struct helper *h, struct waiter *w);

/* As for helper_start. h may be NULL. */
void helper_close(struct helper *h);
