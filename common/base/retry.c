#include "base/retry.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/hash.h"
#include "base/stats.h"
#include "base/stop.h"
#include "base/units.h"

#define FIRST_DELAY 100
#define LONGEST_DELAY (5 * SECOND)

void retry_failed(struct retry *r, const char *format, ...)
{
	char text[1600];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	int64_t now = clock_now();
	int64_t delay = r->failures < 6 ? FIRST_DELAY << r->failures : LONGEST_DELAY;
	uint64_t said = hash_of(span_of(text), 0);

	/* Jitter keeps the writers of a whole site from coming back together. */
	r->due = now + delay - (int64_t)(random_id() % (uint64_t)(delay / 4));
	if (!r->failures++)
		r->since = now;
	if (r->said && now < r->said_at + (said == r->said ? MINUTE : LONGEST_DELAY)) {
		stats_set_error(text);
		return;
	}
	diag_warn("%s; retrying", text);
	r->said = said;
	r->said_at = now;
}

void retry_succeeded(struct retry *r)
{
	if (r->failures && r->said_at >= r->since)
		diag_note("working again after %s", units_duration(clock_now() - r->since).text);
	r->failures = 0;
	r->due = 0;
}

void retry_sleep(const struct retry *r)
{
	int64_t left = r->due - clock_now();

	if (left > 0)
		clock_sleep(left);
}

int64_t retry_give_up_at(int64_t limit, int64_t stuck_since, bool input_ending)
{
	int64_t last_call = stop_requested() ? stop_deadline() - 3 * SECOND : NEVER;

	if (limit == GIVE_UP_DEFAULT)
		limit = input_ending ? MINUTE : 0;
	return limit && stuck_since + limit < last_call ? stuck_since + limit : last_call;
}
