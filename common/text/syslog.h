/* Syslog: cutting messages out of a stream (RFC 6587), and reading their prefix (RFC 3164, 5424).
 */
#pragma once

#include "base/buf.h"

/* Zeroed at the start of a stream. */
struct syslog_framer {
	size_t scanned;   /* bytes at the front known to hold no newline */
	size_t remaining; /* of a counted message that is being cut into pieces */
	bool in_pieces;
	bool counting; /* the last message had a count */
};

enum syslog_frame {
	SYSLOG_NOTHING, /* call again with more behind what is left */
	SYSLOG_WHOLE,
	SYSLOG_FIRST_PIECE, /* of a message that is over the limit */
	SYSLOG_LATER_PIECE,
};

/* Moves a message, or up to limit bytes of one, out of *in. Each may be counted or end in LF. */
enum syslog_frame syslog_next(struct syslog_framer *f, struct span *in, size_t limit,
                              struct span *message);

/* Whether what is left at the end of a stream is less than a count promised. */
bool syslog_is_cut_short(const struct syslog_framer *f, struct span rest);

/* The spans lie in the message, and are empty for a part that is absent or "-". */
struct syslog {
	int priority;
	struct span version, stamp, host;
	struct span
		rest; /* from the tag on; everything, if there is no stamp or nothing after it */
	bool timed;
	int64_t wall; /* a stamp with no zone is local, and one with no year is recent */

	/* The latest stamp read, which the next message is likely to share. */
	char known[40];
	size_t known_len;
};

/* False if the message does not start with a priority. s is zeroed before its first use. */
bool syslog_parse(struct syslog *s, struct span message);
