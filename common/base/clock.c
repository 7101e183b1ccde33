#include "base/clock.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>

#include "base/buf.h"

static int64_t read_clock(clockid_t id)
{
	struct timespec t;

	clock_gettime(id, &t);
	return t.tv_sec * SECOND + t.tv_nsec / 1000000;
}

int64_t clock_now(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_wall(void)
{
	return read_clock(CLOCK_REALTIME);
}

void clock_sleep(int64_t duration)
{
	struct timespec left = { duration / SECOND, duration % SECOND * 1000000 };

	while (nanosleep(&left, &left) < 0 && errno == EINTR)
		;
}

/*
 * libc silently takes an unknown name as UTC, and reads the sign in GMT+8 the other way round than
 * people and Java do. So only names from the zone database are let through.
 */
void clock_set_zone(const char *name)
{
	const char *database = getenv("TZDIR");
	char *path = xprintf("%s/%s", database ? database : "/usr/share/zoneinfo", name);
	struct stat st;

	if (strcmp(name, "UTC") != 0 && (stat(path, &st) < 0 || !S_ISREG(st.st_mode)))
		die_usage("unknown time zone '%s': give a name such as UTC or Asia/Shanghai", name);
	free(path);
	setenv("TZ", name, 1);
	tzset();
}
