#include "flow/pace.h"

/* Each rest is this many times as long as the one tried before it. */
#define STEP 3

/* A writer with longer gaps than this is quiet. */
#define BUSY_GAP 30

/* Trials are this far apart, which bounds what they cost a writer that waits for answers. */
#define TRIAL_INTERVAL 250

static int64_t longer(int64_t rest)
{
	return rest * STEP <= PACE_LONGEST / 2 ? rest * STEP : PACE_LONGEST;
}

int64_t pace_next(struct pace *p, int64_t now, size_t bytes, size_t capacity)
{
	int64_t gap = now - p->last_read;

	p->last_read = now;
	if (gap > p->rest + BUSY_GAP) {
		p->rest = 0;
	} else if (bytes > capacity / 2) {
		/* The writer must not find the pipe full. */
		p->rest /= 2;
		p->to_beat /= 2;
		p->next_trial = now + TRIAL_INTERVAL;
	} else if (p->rest && bytes <= p->to_beat) {
		p->next_trial = now + TRIAL_INTERVAL + 8 * p->rest;
		p->rest = 0;
	} else if (bytes <= capacity / 2 / STEP && p->rest < PACE_LONGEST &&
	           (p->rest || now >= p->next_trial)) {
		p->to_beat = bytes + bytes / 4;
		p->rest = p->rest ? longer(p->rest) : gap ? longer(gap) : 1;
	}
	return now + p->rest;
}
