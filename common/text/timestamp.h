/* Event time: text into epoch milliseconds, and into the timestamp header. One thread uses it. */
#pragma once

#include "base/cli.h"
#include "text/record.h"

#define TIMESTAMP_HEADER "timestamp"

/*
 * ISO 8601, with or without its punctuation: 2024-05-09, then optionally T or a space and 15:42,
 * seconds, a fraction after '.' or ',', and Z, UTC or an offset. With no zone it is local time.
 */
bool timestamp_parse_iso(struct span text, int64_t *wall);

/*
 * format is strptime's, with %f for a fraction of a second. With no %z it is local time, and with
 * no year it is the latest one that puts the time at most a month ahead of the clock.
 */
bool timestamp_parse_format(const char *format, struct span text, int64_t *wall);

/* For a program that sets headers from values in the body. It starts zeroed. */
struct timestamp_options {
	const char *format, *zone;
	int kind; /* private */
	uint64_t *failures;
};

#define TIMESTAMP_OPTIONS(o)                                                                       \
	CLI_TEXT('t', "time", "FORMAT", &(o).format,                                               \
	         "how to read the header timestamp: auto, s, ms, iso or as strptime does (auto)"), \
		CLI_TEXT(0, "tz", "ZONE", &(o).zone, "the zone of times that name none (local)")

/*
 * Call after cli_parse, saying whether one of the headers to be set is TIMESTAMP_HEADER (make that
 * the default name when o->format is set). A mistake in the options is a usage error.
 */
void timestamp_prepare(struct timestamp_options *o, bool wanted);

/* Reads text as the options say. auto takes epoch seconds, epoch milliseconds and ISO 8601. */
bool timestamp_parse(const struct timestamp_options *o, struct span text, int64_t *wall);

/* Sets TIMESTAMP_HEADER. Text that is no time changes nothing, and is counted and reported. */
bool timestamp_set(const struct timestamp_options *o, struct record *rec, struct span text);
