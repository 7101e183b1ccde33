/* Text that is not made of lines as we cut them: UTF-16, UTF-32, or with CR alone between lines. */
#pragma once

#include "base/buf.h"

/* Looks at the first bytes of an input, and warns once a run of each kind, with the remedy. */
void misfit_check(const char *name, struct span start);
