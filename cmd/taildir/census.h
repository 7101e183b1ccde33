/* The one pass over lines that go out as they are. */
#pragma once

#include "base/buf.h"

struct census {
	size_t newlines;
	bool has_pair; /* "@@", without which no line can pose as having headers */
};

struct census census_of(struct span bytes);
