/* Numbers as people write and read them. The parsers refuse anything left over, and overflow. */
#pragma once

#include "base/buf.h"

/* Decimal digits only. */
bool units_parse_number(struct span text, uint64_t *number);

/* 4096, 64K, 1.5G, 128MiB, 10mb: every unit is a power of 1024. */
bool units_parse_size(const char *text, uint64_t *bytes);

/* 300 (seconds), 50ms, 1.5s, 10m, 72h, 7d. */
bool units_parse_duration(const char *text, int64_t *duration);

/* Returned by value, so that units_size(n).text can stand in an argument list. */
struct units_text {
	char text[32];
};

struct units_text units_size(uint64_t bytes);
struct units_text units_duration(int64_t duration);

/* ISO 8601, in UTC. */
struct units_text units_time(int64_t wall);
