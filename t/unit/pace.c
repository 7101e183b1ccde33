/* The pace of reads, against writers that are simulated for a minute. */
#include <stdio.h>

#include "base/buf.h"
#include "base/clock.h"
#include "flow/pace.h"

#define CAPACITY MIB

struct outcome {
	int64_t reads, longest_wait;
	size_t fullest;
};

/* A writer that keeps its own time: so many bytes after each gap, less up to jitter. */
static struct outcome steady(size_t bytes, int64_t gap, int64_t jitter)
{
	struct outcome o = { 0 };
	struct pace pace = { 0 };
	int64_t next_write = SECOND, next_read = 0, oldest = 0;
	uint32_t dice = 1;
	size_t unread = 0;

	for (int64_t now = SECOND; now < SECOND + MINUTE; now++) {
		while (now >= next_write) {
			oldest = unread ? oldest : now;
			unread += bytes;
			dice = dice * 1664525 + 1013904223;
			next_write += gap - (dice >> 16) % (jitter + 1);
		}
		if (!unread || now < next_read)
			continue;
		o.reads++;
		o.longest_wait = now - oldest > o.longest_wait ? now - oldest : o.longest_wait;
		o.fullest = unread > o.fullest ? unread : o.fullest;
		next_read = pace_next(&pace, now, unread, CAPACITY);
		unread = 0;
	}
	return o;
}

/* How long a writer is kept waiting that writes again a millisecond after each read. */
static int64_t lock_step(size_t least, size_t most)
{
	struct pace pace = { 0 };
	int64_t waited = 0;
	uint32_t dice = 1;

	for (int64_t now = SECOND; now < SECOND + MINUTE; now++) {
		dice = dice * 1664525 + 1013904223;

		size_t bytes = least + (dice >> 16) % (most - least + 1);
		int64_t late = pace_next(&pace, now, bytes, CAPACITY) - (now + 1);

		waited += late > 0 ? late : 0;
		now += late > 0 ? late : 0;
	}
	return waited;
}

static int count, status;

static void check(const char *title, bool good)
{
	printf("%s %d - %s\n", good ? "ok" : "not ok", ++count, title);
	status |= !good;
}

static bool is_gathered(struct outcome o)
{
	return o.reads < 20 * MINUTE / SECOND && o.longest_wait <= PACE_LONGEST;
}

int main(void)
{
	struct outcome fast = steady(100 * KIB, 1, 0);

	check("a line every millisecond is gathered", is_gathered(steady(300, 1, 0)));
	check("so are bursts with gaps between them", is_gathered(steady(30000, 10, 0)));
	check("and single lines at uneven gaps", is_gathered(steady(300, 12, 12)));
	check("a quiet writer never waits", steady(300, 50, 10).longest_wait == 0);
	check("a fast one never finds the pipe full", fast.fullest <= CAPACITY / 2);
	check("one that waits for each answer loses little", lock_step(300, 300) < MINUTE / 50);
	check("also if its requests vary", lock_step(20, 3000) < MINUTE / 10);
	printf("1..%d\n", count);
	return status;
}
