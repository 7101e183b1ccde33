/* The end of a log's life: letting go of strays, --delete and --rename, and forgetting orphans. */
#pragma once

#include "files.h"
#include "flow/source.h"

/* Takes a file that is finished and has been sent whole. */
void retire_when_settled(struct source *src, struct file *f);

/* Acts on those that have been acknowledged. Returns whether any are still waiting. */
bool retire_settled(struct source *src);

void retire_old_orphans(struct source *src);

/* Sends a batch with no records. */
uint64_t send_empty(struct source *src, uint64_t stream, struct token token, uint32_t flags);
