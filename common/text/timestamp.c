#include "text/timestamp.h"

#include <limits.h>
#include <time.h>

#include "base/clock.h"
#include "base/stats.h"

#define TEXT_MAX 256
#define FIRST_IN_MILLISECONDS INT64_C(100000000000) /* as record_timestamp has it */
#define YEAR_10000 INT64_C(253402300800000)
#define NO_ZONE LONG_MIN

enum kind {
	AUTO,
	SECONDS,
	MILLISECONDS,
	ISO,
	FORMAT
};

static bool at_digit(struct span s)
{
	return s.len && (unsigned)(*s.data - '0') < 10;
}

static bool take(struct span *s, char byte)
{
	if (!s->len || *s->data != byte)
		return false;
	*s = span_skip(*s, 1);
	return true;
}

static bool take_digits(struct span *s, int count, int *value)
{
	for (*value = 0; count && at_digit(*s); count--, *s = span_skip(*s, 1))
		*value = *value * 10 + (*s->data - '0');
	return !count;
}

/* The digits after a decimal point, of which three count. */
static bool take_fraction(struct span *s, int *millis)
{
	bool any = at_digit(*s);

	*millis = 0;
	for (int weight = 100; at_digit(*s); weight /= 10, *s = span_skip(*s, 1))
		*millis += weight * (*s->data - '0');
	return any;
}

static struct span trimmed(struct span s)
{
	while (take(&s, ' ') || take(&s, '\t'))
		;
	while (s.len && (s.data[s.len - 1] == ' ' || s.data[s.len - 1] == '\t'))
		s.len--;
	return s;
}

static long offset_at(time_t instant)
{
	struct tm tm;

	return localtime_r(&instant, &tm) ? tm.tm_gmtoff : 0;
}

/*
 * The offset from UTC of a local clock reading. One that a change of the clocks repeats or skips
 * takes the offset from before the change. mktime would answer by what it was last asked.
 */
static long local_offset(time_t reading)
{
	static time_t minute = LONG_MIN;
	static long offset;

	if (reading / 60 != minute) {
		long before = offset_at(reading - DAY / SECOND);
		long after = offset_at(reading + DAY / SECOND);
		bool changed = before != after && offset_at(reading - before) != before &&
		               offset_at(reading - after) == after;

		minute = reading / 60;
		offset = changed ? after : before;
	}
	return offset;
}

static bool to_wall(const struct tm *tm, int millis, int64_t *wall)
{
	/* timegm is slow, and the records of a log share their day. */
	static struct tm day;
	static time_t midnight;

	if (!tm->tm_mday || tm->tm_hour > 23 || tm->tm_min > 59 || tm->tm_sec > 60)
		return false;
	if (tm->tm_year < -1900 || tm->tm_year > 10000 - 1900)
		return false; /* only %s gives such a year, whose milliseconds may overflow */
	if (tm->tm_mday != day.tm_mday || tm->tm_mon != day.tm_mon || tm->tm_year != day.tm_year) {
		day = (struct tm){ .tm_year = tm->tm_year,
			           .tm_mon = tm->tm_mon,
			           .tm_mday = tm->tm_mday };
		midnight = timegm(&day);
		if (day.tm_mon != tm->tm_mon)
			return false; /* there is no such day, and timegm has moved it */
	}

	time_t reading = midnight + tm->tm_hour * 3600L + tm->tm_min * 60L + tm->tm_sec;
	long offset = tm->tm_gmtoff == NO_ZONE ? local_offset(reading) : tm->tm_gmtoff;

	*wall = (reading - offset) * SECOND + millis;
	return true;
}

static bool parse_zone(struct span s, long *offset)
{
	int hours;
	int minutes = 0;

	if (span_equal(s, SPAN("Z")) || span_equal(s, SPAN("z")) || span_equal(s, SPAN("UTC")) ||
	    span_equal(s, SPAN("GMT"))) {
		*offset = 0;
		return true;
	}

	long sign = take(&s, '-') ? -1 : take(&s, '+');

	if (!sign || !take_digits(&s, 2, &hours) ||
	    ((take(&s, ':') || s.len) && !take_digits(&s, 2, &minutes)))
		return false;
	*offset = sign * (hours * 3600L + minutes * 60L);
	return !s.len && hours < 24 && minutes < 60;
}

static bool take_time_of_day(struct span *s, struct tm *tm, int *millis)
{
	if (!take_digits(s, 2, &tm->tm_hour))
		return false;
	take(s, ':');
	if (!take_digits(s, 2, &tm->tm_min))
		return false;
	if (!take(s, ':') && !at_digit(*s))
		return true;
	if (!take_digits(s, 2, &tm->tm_sec))
		return false;
	return !(take(s, '.') || take(s, ',')) || take_fraction(s, millis);
}

bool timestamp_parse_iso(struct span text, int64_t *wall)
{
	struct tm tm = { .tm_gmtoff = NO_ZONE };
	struct span s = trimmed(text);
	int millis = 0;

	if (!take_digits(&s, 4, &tm.tm_year))
		return false;

	bool dashes = take(&s, '-');

	if (!take_digits(&s, 2, &tm.tm_mon) || take(&s, '-') != dashes ||
	    !take_digits(&s, 2, &tm.tm_mday))
		return false;
	tm.tm_year -= 1900;
	tm.tm_mon--;
	if ((take(&s, 'T') || take(&s, 't') || take(&s, ' ')) &&
	    !take_time_of_day(&s, &tm, &millis))
		return false;
	return (!s.len || parse_zone(trimmed(s), &tm.tm_gmtoff)) && to_wall(&tm, millis, wall);
}

/* The first conversion in format that is one of letters, or NULL. */
static const char *find_conversion(const char *format, const char *letters)
{
	for (const char *p = format; (p = strchr(p, '%')) && p[1]; p += 2)
		if (strchr(letters, p[1]))
			return p;
	return NULL;
}

/* strptime has no %f, so the fraction is read here and blanked out of both strings. */
static bool cut_fraction(char *format, char *text, int *millis)
{
	char *mark = (char *)find_conversion(format, "f");
	struct tm ignored = { 0 };

	if (!mark)
		return true;
	*mark = '\0';

	char *digits = strptime(text, format, &ignored);
	struct span rest = span_of(digits ? digits : "");

	if (!digits || !take_fraction(&rest, millis))
		return false;
	memset(digits, ' ', (size_t)(rest.data - digits));
	memset(mark, ' ', 2);
	return true;
}

static bool guess_year(struct tm *tm, int millis, int64_t *wall)
{
	time_t latest = (clock_wall() + 31 * DAY) / SECOND;
	struct tm then;

	gmtime_r(&latest, &then);
	/* The 29th of February may lie eight years back. */
	for (tm->tm_year = then.tm_year; tm->tm_year >= then.tm_year - 8; tm->tm_year--)
		if (to_wall(tm, millis, wall) && *wall <= latest * SECOND)
			return true;
	return false;
}

bool timestamp_parse_format(const char *format, struct span text, int64_t *wall)
{
	const int no_year = -1904; /* a leap year, so that strptime accepts any day in it */
	struct tm tm = { .tm_year = no_year, .tm_mday = 1, .tm_gmtoff = NO_ZONE };
	char format_copy[TEXT_MAX];
	char text_copy[TEXT_MAX];
	int millis = 0;

	text = trimmed(text);
	if (text.len >= TEXT_MAX || strlen(format) >= TEXT_MAX)
		return false;
	memcpy(format_copy, format, strlen(format) + 1);
	*(char *)mempcpy(text_copy, text.data, text.len) = '\0';
	if (!cut_fraction(format_copy, text_copy, &millis) ||
	    strptime(text_copy, format_copy, &tm) != text_copy + text.len)
		return false;
	return tm.tm_year == no_year ? guess_year(&tm, millis, wall) : to_wall(&tm, millis, wall);
}

static bool parse_epoch(struct span text, enum kind kind, int64_t *wall)
{
	struct span s = trimmed(text);
	int64_t number = 0;
	int millis = 0;

	if (!at_digit(s))
		return false;
	for (; at_digit(s) && number < YEAR_10000; s = span_skip(s, 1))
		number = number * 10 + (*s.data - '0');
	if ((take(&s, '.') && !take_fraction(&s, &millis)) || s.len)
		return false;
	if (kind == SECONDS || (kind == AUTO && number < FIRST_IN_MILLISECONDS))
		number = number * SECOND + millis;
	*wall = number;
	/* Digits such as 20240509 or 20240509154250 are more likely a date, so auto does not guess.
	 */
	return number < YEAR_10000 && (kind != AUTO || (number >= FIRST_IN_MILLISECONDS &&
	                                                number < INT64_C(10000000000000)));
}

void timestamp_prepare(struct timestamp_options *o, bool wanted)
{
	static const char *const names[] = { "auto", "s", "ms", "iso" };
	const char *format = o->format ? o->format : "auto";

	if (!wanted && (o->format || o->zone))
		die_usage("--time and --tz need a header named " TIMESTAMP_HEADER);
	if (o->zone)
		clock_set_zone(o->zone);
	for (o->kind = AUTO; o->kind < FORMAT && strcmp(format, names[o->kind]) != 0; o->kind++)
		;
	if (o->kind == FORMAT && !find_conversion(format, "bBcDFhjmsx"))
		die_usage("the time format '%s' gives no date: use auto, s, ms, iso, or a strptime "
		          "format such as '%%d/%%b/%%Y:%%T %%z'",
		          format);
	if (find_conversion(format, "Z"))
		die_usage("%%Z is ambiguous: spell the zone's letters out in the format, and give "
		          "--tz");
	if (wanted)
		o->failures = stats_counter("with an unreadable time", true);
}

bool timestamp_parse(const struct timestamp_options *o, struct span text, int64_t *wall)
{
	switch (o->kind) {
	case AUTO:
		return parse_epoch(text, AUTO, wall) || timestamp_parse_iso(text, wall);
	case ISO:
		return timestamp_parse_iso(text, wall);
	case FORMAT:
		return timestamp_parse_format(o->format, text, wall);
	default:
		return parse_epoch(text, (enum kind)o->kind, wall);
	}
}

bool timestamp_set(const struct timestamp_options *o, struct record *rec, struct span text)
{
	char digits[20];
	char *end = digits + sizeof(digits);
	char *p = end;
	int64_t wall;

	if (!timestamp_parse(o, text, &wall) || wall < 0 || wall >= YEAR_10000) {
		if (!(*o->failures)++)
			diag_warn("cannot read '%.*s' as a time (--time '%s'); such records get no "
			          "timestamp",
			          text.len < 60 ? (int)text.len : 60, text.data,
			          o->format ? o->format : "auto");
		return false;
	}
	if (wall < FIRST_IN_MILLISECONDS)
		wall /= SECOND; /* so small a header is read as seconds */
	do
		*--p = (char)('0' + wall % 10);
	while (wall /= 10);
	record_set(rec, SPAN(TIMESTAMP_HEADER), span_between(p, end));
	return true;
}
