#include "text/syslog.h"

#include <ctype.h>

#include "text/timestamp.h"

#define PRIORITY_MAX 191
#define COUNT_DIGITS_MAX 9
#define HOST_MAX 255

static bool take_byte(struct span *s, char byte)
{
	if (!s->len || *s->data != byte)
		return false;
	*s = span_skip(*s, 1);
	return true;
}

static bool take_number(struct span *s, size_t digits_max, size_t *number)
{
	size_t i = 0;

	for (*number = 0; i < s->len && i < digits_max && isdigit((unsigned char)s->data[i]); i++)
		*number = *number * 10 + (size_t)(s->data[i] - '0');
	*s = span_skip(*s, i);
	return i;
}

static bool take_priority(struct span *s, size_t *priority)
{
	return take_byte(s, '<') && take_number(s, 3, priority) && take_byte(s, '>') &&
	       *priority <= PRIORITY_MAX;
}

/* A line of text may start with a number too, so the first count needs a priority after it. */
static bool take_count(const struct syslog_framer *f, struct span *in, size_t *count)
{
	struct span s = *in;
	size_t priority;

	if (take_byte(&s, '0') || !take_number(&s, COUNT_DIGITS_MAX, count) || !take_byte(&s, ' '))
		return false;
	struct span after = s;

	if (!f->counting && !take_priority(&after, &priority))
		return false;
	*in = s;
	return true;
}

static enum syslog_frame cut(struct syslog_framer *f, struct span *in, size_t len, bool last,
                             struct span *message)
{
	enum syslog_frame kind = last ? SYSLOG_WHOLE : SYSLOG_FIRST_PIECE;

	if (f->in_pieces)
		kind = SYSLOG_LATER_PIECE;
	*message = (struct span){ in->data, len };
	*in = span_skip(*in, len);
	f->in_pieces = !last;
	f->scanned = 0;
	return kind;
}

enum syslog_frame syslog_next(struct syslog_framer *f, struct span *in, size_t limit,
                              struct span *message)
{
	struct span s = *in;
	size_t count = f->remaining;

	if (count || (!f->in_pieces && take_count(f, &s, &count))) {
		size_t len = count < limit ? count : limit;

		if (s.len < len)
			return SYSLOG_NOTHING;
		*in = s;
		f->remaining = count - len;
		f->counting = true;
		return cut(f, in, len, !f->remaining, message);
	}
	size_t reach = s.len <= limit ? s.len : limit + 1;
	const char *newline = memchr(s.data + f->scanned, '\n', reach - f->scanned);

	if (!newline && s.len <= limit) {
		f->scanned = s.len;
		return SYSLOG_NOTHING;
	}
	size_t len = newline ? (size_t)(newline - s.data) : limit;
	enum syslog_frame kind = cut(f, in, len, newline, message);

	*in = span_skip(*in, newline != NULL);
	/* Some senders put a line ending after each counted message. */
	f->counting &= len <= 1;
	return kind;
}

bool syslog_is_cut_short(const struct syslog_framer *f, struct span rest)
{
	size_t count;

	return f->remaining || (!f->in_pieces && take_count(f, &rest, &count));
}

/* A CR that ends the message is no part of its last word. */
static struct span take_word(struct span *s)
{
	struct span word = { s->data, 0 };

	span_split(s, ' ', &word);
	if (!s->len && word.len && word.data[word.len - 1] == '\r')
		word.len--;
	return word;
}

static bool read_stamp(struct syslog *s, struct span stamp, bool iso)
{
	if (!stamp.len || stamp.len > sizeof(s->known))
		return false;
	if (!span_equal(stamp, (struct span){ s->known, s->known_len })) {
		int64_t wall;

		if (!(iso ? timestamp_parse_iso(stamp, &wall)
		          : timestamp_parse_format("%b %d %H:%M:%S", stamp, &wall)))
			return false;
		s->wall = wall;
		s->known_len = stamp.len;
		memcpy(s->known, stamp.data, stamp.len);
	}
	s->stamp = stamp;
	return s->timed = true;
}

static bool take_stamp(struct syslog *s, struct span *rest)
{
	struct span first = take_word(rest);

	if (span_equal(first, SPAN("-")))
		return s->version.len;
	if (first.len != 3)
		return first.len > 10 && first.data[10] == 'T' && read_stamp(s, first, true);
	take_byte(rest, ' ');
	take_word(rest);
	return read_stamp(s, span_between(first.data, span_end(take_word(rest))), false);
}

/* Where RFC 3164's host is left out, the tag stands in its place: "app:" or "app[1]:". */
static bool is_host(struct span word)
{
	return word.len && word.len <= HOST_MAX && word.data[word.len - 1] != ':' &&
	       !memchr(word.data, '[', word.len);
}

bool syslog_parse(struct syslog *s, struct span message)
{
	struct span rest = message;
	size_t number;

	s->version = s->stamp = s->host = SPAN("");
	s->rest = message;
	s->timed = false;
	if (span_starts(rest, SPAN("\xef\xbb\xbf")))
		rest = span_skip(rest, 3);
	if (!take_priority(&rest, &number))
		return false;
	s->priority = (int)number;
	if (rest.len > 1 && isdigit((unsigned char)rest.data[0]) && rest.data[1] == ' ') {
		s->version = (struct span){ rest.data, 1 };
		rest = span_skip(rest, 1);
	}
	take_byte(&rest, ' ');
	if (!take_stamp(s, &rest)) {
		s->version = SPAN("");
		return true;
	}
	struct span after = rest, word = take_word(&after);

	if (s->version.len || is_host(word)) {
		rest = after;
		if (!span_equal(word, SPAN("-")))
			s->host = word;
	}
	if (rest.len && !span_equal(rest, SPAN("\r")))
		s->rest = rest;
	return true;
}
