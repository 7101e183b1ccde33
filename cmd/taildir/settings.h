/* What the command line asks for, and how the run has gone. */
#pragma once

#include "base/buf.h"

struct settings {
	bool once, regex, from_end, delete, consume;
	const char *positions; /* absolute */
	const char *suffix;    /* of --rename */
	const char *file_header, *basename_header, *offset_header;
	bool any_headers;
	struct regex *record_start;
	int64_t flush, idle, poll;
};

extern struct settings settings;

/* The exit status that trouble with one input has earned, while the others went on. */
extern enum status input_status;

static inline bool disposing(void)
{
	return settings.delete || settings.suffix;
}
