/*
 * kafkaget's home. Its position is on the brokers, but the stages after it need a folder, and each
 * copy on a machine needs its own. Both functions return an absolute path, locked until the exit.
 */
#pragma once

#include "base/cli.h"

const char *slot_take(const char *folder);

/* A free one in the user's state folder: for choice, one in which a dead run left work. */
const char *slot_choose(const char *group, struct cli_list topics);
