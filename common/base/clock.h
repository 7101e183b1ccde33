/* Time. Every duration and instant in Penstock is in milliseconds. */
#pragma once

#include <stdint.h>

#define SECOND ((int64_t)1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define NEVER INT64_MAX

/* Monotonic, for deadlines. */
int64_t clock_now(void);

/* Since the epoch. */
int64_t clock_wall(void);

void clock_sleep(int64_t duration);

/* Makes a named zone, such as UTC or Asia/Shanghai, the local one. Any other is a usage error. */
void clock_set_zone(const char *name);
