/* --bodies: showing the command bodies only, and giving what it writes the right headers. */
#pragma once

#include "command.h"

/* Emits what the command makes of the records, which are whole lines. False if it failed. */
bool bodies_run(struct command *c, struct span records);
