#include "flow/cutter.h"

#include "base/stats.h"
#include "flow/rejects.h"

/* Enough of an overlong line to hold its headers. */
#define REJECTED_START (64 * KIB)

struct buf *cutter_input(struct cutter *c)
{
	if (c->given == c->data.len)
		buf_clear(&c->data);
	else if (c->given)
		buf_drop(&c->data, c->given);
	c->given = 0;
	return &c->data;
}

static void begin_reject(struct cutter *c, size_t len, const char *reason)
{
	struct record start = { 0 };

	record_parse(&start, (struct span){ c->data.data, len });
	stats->in++;
	rejects_begin(&start, reason);
	record_free(&start);
	buf_drop(&c->data, len);
	c->scanned = 0;
	c->overlong = true;
}

/* False while the overlong line goes on. */
static bool pass_overlong(struct cutter *c)
{
	struct span all = buf_span(&c->data);
	const char *newline = memchr(all.data, '\n', all.len);
	struct span piece = newline ? span_between(all.data, newline + 1) : all;

	rejects_continue(piece);
	c->given = piece.len;
	c->overlong = !newline;
	cutter_input(c);
	return newline;
}

bool cutter_take(struct cutter *c, struct span *lines)
{
	struct span all = buf_span(cutter_input(c));

	if (all.len > RECORD_MAX && !c->overlong &&
	    !memchr(all.data + c->scanned, '\n', RECORD_MAX + 1 - c->scanned))
		begin_reject(c, REJECTED_START, "the line is longer than 64 MiB");
	if (c->overlong && !pass_overlong(c))
		return false;
	all = buf_span(&c->data);

	const char *last = memrchr(all.data + c->scanned, '\n', all.len - c->scanned);

	c->given = last ? (size_t)(last + 1 - all.data) : 0;
	c->scanned = all.len - c->given;
	*lines = (struct span){ all.data, c->given };
	return last;
}

void cutter_hand_over(struct cutter *c, struct buf *lines)
{
	buf_swap(&c->data, lines);
	buf_add_span(&c->data, span_skip(buf_span(lines), c->given));
	lines->len = c->given;
	c->given = 0;
}

void cutter_finish(struct cutter *c)
{
	if (cutter_input(c)->len || c->overlong)
		buf_add_byte(&c->data, '\n');
}

void cutter_abandon(struct cutter *c, const char *reason)
{
	if (cutter_input(c)->len && !c->overlong)
		begin_reject(c, c->data.len, reason);
	if (c->overlong) {
		buf_add_byte(&c->data, '\n');
		pass_overlong(c);
	}
}

void cutter_free(struct cutter *c)
{
	buf_free(&c->data);
}
