/* Walks the frames that hold records. Damage is reported and kept aside, and costs its frames only.
 */
#pragma once

#include "base/clock.h"
#include "segment.h"

struct scan {
	struct place at;
	int64_t since, until; /* only frames taken in [since, until) are given */
	uint64_t faults;      /* stretches that were damaged or missing */

	/* The rest is private. */
	const char *dir;
	struct segment segment;
	uint64_t size;
	bool counting; /* at.records is what the next frame should follow on from */
};

/* Starts after a place. One whose segment is gone leads to the next that is there. */
void scan_open(struct scan *s, const char *dir, struct place after);
void scan_move(struct scan *s, struct place after);

/* Finds the next frame that ends by limit, without passing it. */
bool scan_peek(struct scan *s, struct place limit, struct frame *f);

/* Passes that frame, and appends its lines unless lines is NULL. False if they are damaged. */
bool scan_take(struct scan *s, struct frame *f, struct buf *lines);

/* When the first frame after a place was taken, or 0 if there is none. It reports nothing. */
int64_t scan_time_after(const char *dir, struct place after, struct place limit);

/* The place just before the oldest record that is held, and when the newest before that was taken.
 */
struct place scan_oldest(const char *dir, int64_t *gone_until);

void scan_close(struct scan *s);
