/*
 * Whose turn it is. The generations of one log are a family, which is read oldest first, and the
 * families take turns batch by batch. With --once all files are one family.
 */
#pragma once

#include "files.h"

/* These do nothing if f is already in, or out. */
void turns_join(struct file *f);
void turns_leave(struct file *f);

bool turns_waiting(void);

/* The file to take one batch from. It stays in until it leaves. */
struct file *turns_next(void);
