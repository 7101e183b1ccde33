#include "base/units.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

#include "base/clock.h"

struct unit {
	const char *name;
	uint64_t factor;
};

bool units_parse_number(struct span text, uint64_t *number)
{
	uint64_t n = 0;

	for (size_t i = 0; i < text.len; i++) {
		unsigned digit = (unsigned char)text.data[i] - (unsigned)'0';

		if (digit > 9 || __builtin_mul_overflow(n, 10, &n) ||
		    __builtin_add_overflow(n, digit, &n))
			return false;
	}
	*number = n;
	return text.len > 0;
}

static bool parse_scaled(const char *text, const struct unit *units, size_t count, uint64_t *out)
{
	size_t digits = strspn(text, "0123456789.");
	char *end;
	double number = strtod(text, &end);

	if (!digits || end != text + digits)
		return false;
	end += *end == ' ';
	for (size_t i = 0; i < count; i++) {
		double scaled = number * (double)units[i].factor;

		if (strcasecmp(end, units[i].name) != 0 || scaled > 1e18)
			continue;
		*out = (uint64_t)(scaled + 0.5);
		/* Zero means "off", which a tiny value must not turn into. */
		return *out > 0 || number == 0;
	}
	return false;
}

bool units_parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },           { "B", 1 },           { "K", KIB },   { "KB", KIB },
		{ "KiB", KIB },      { "M", MIB },         { "MB", MIB },  { "MiB", MIB },
		{ "G", GIB },        { "GB", GIB },        { "GiB", GIB }, { "T", KIB * GIB },
		{ "TB", KIB * GIB }, { "TiB", KIB * GIB },
	};

	return parse_scaled(text, units, COUNT_OF(units), bytes);
}

bool units_parse_duration(const char *text, int64_t *duration)
{
	static const struct unit units[] = {
		{ "", SECOND },    { "ms", 1 },   { "s", SECOND }, { "m", MINUTE },
		{ "min", MINUTE }, { "h", HOUR }, { "d", DAY },
	};
	uint64_t value;

	if (!parse_scaled(text, units, COUNT_OF(units), &value))
		return false;
	*duration = (int64_t)value;
	return true;
}

/* units are in rising order. */
static struct units_text show_scaled(uint64_t value, const struct unit *units, size_t count)
{
	struct units_text out;
	size_t i = count - 1;

	while (i > 0 && value < units[i].factor)
		i--;
	snprintf(out.text, sizeof(out.text), "%.*f %s", value % units[i].factor != 0,
	         (double)value / (double)units[i].factor, units[i].name);
	return out;
}

struct units_text units_size(uint64_t bytes)
{
	static const struct unit units[] = {
		{ "B", 1 }, { "KiB", KIB }, { "MiB", MIB }, { "GiB", GIB }
	};

	return show_scaled(bytes, units, COUNT_OF(units));
}

struct units_text units_duration(int64_t duration)
{
	static const struct unit units[] = {
		{ "ms", 1 }, { "s", SECOND }, { "min", MINUTE }, { "h", HOUR }, { "d", DAY }
	};

	return show_scaled(duration < 0 ? 0 : (uint64_t)duration, units, COUNT_OF(units));
}

struct units_text units_time(int64_t wall)
{
	struct units_text out = { "" };
	time_t seconds = wall / SECOND;
	struct tm tm;

	if (gmtime_r(&seconds, &tm))
		strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%SZ", &tm);
	return out;
}
