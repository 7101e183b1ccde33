/* The command of --exec. */
#pragma once

#include "state.h"

/* Runs it for a published piece, and waits. False unless it exits 0. Any thread may call this. */
bool command_run(const struct piece *p, struct store_error *error);
