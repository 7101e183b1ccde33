#include "flow/misfit.h"

#define SAMPLE 16

/* With no byte-order mark, Latin text still shows: every other byte is a NUL. */
static bool is_wide(struct span s)
{
	if (span_starts(s, SPAN("\xff\xfe")) || span_starts(s, SPAN("\xfe\xff")) ||
	    span_starts(s, SPAN("\0\0\xfe\xff")))
		return true;
	for (size_t i = 1; i < SAMPLE; i++)
		if (i >= s.len || !s.data[i] == !s.data[i - 1])
			return false;
	return true;
}

/* A CR at the very end may be the first half of a CRLF. */
static bool has_only_returns(struct span s)
{
	return s.len && !memchr(s.data, '\n', s.len) && memchr(s.data, '\r', s.len - 1);
}

void misfit_check(const char *name, struct span start)
{
	static bool told_wide, told_returns;

	if (is_wide(start)) {
		if (!told_wide)
			diag_warn(
				"'%s' looks like UTF-16 or UTF-32, in which nothing will match and "
				"lines are cut inside a character; convert it first, as with "
				"iconv -f UTF-16 -t UTF-8",
				name);
		told_wide = true;
	} else if (!told_returns && has_only_returns(start)) {
		diag_warn(
			"the lines of '%s' seem to end in CR alone, so they will make one record; "
			"convert it first, as with tr '\\r' '\\n'",
			name);
		told_returns = true;
	}
}
