/* The one checksum (XXH3, which stored formats depend on), and random numbers. */
#pragma once

#include "base/buf.h"

uint64_t hash_of(struct span bytes, uint64_t seed);

/* From the kernel. Never 0, so that 0 can mean "none". */
uint64_t random_id(void);
