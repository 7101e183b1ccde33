#include "batch.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/stats.h"
#include "census.h"
#include "flow/misfit.h"
#include "flow/rejects.h"
#include "identify.h"
#include "names.h"
#include "settings.h"
#include "text/regex.h"

/* Escaping can double it, and it must still be a line that other programs pass on. */
#define JOINED_MAX (16 * MIB)
#define TOO_LONG "the line is over 64 MiB"

static struct buf raw, before;
static struct record record;

static const struct glob *glob_of(const struct file *f)
{
	return f->glob ? f->glob : globs_find(f->log->group);
}

static void start_record(const struct file *f, struct span body, uint64_t offset)
{
	const struct glob *glob = glob_of(f);
	char digits[24];

	(settings.record_start ? record_init : record_init_line)(&record, body);
	for (size_t i = 0; glob && i < glob->header_count; i++)
		record_append(&record, glob->headers[i].name, glob->headers[i].value);
	if (settings.file_header)
		record_append(&record, span_of(settings.file_header), span_of(f->path));
	if (settings.basename_header)
		record_append(&record, span_of(settings.basename_header),
		              span_of(name_base(f->path)));
	if (settings.offset_header) {
		snprintf(digits, sizeof(digits), "%" PRIu64, f->content.base + offset);
		record_append(&record, span_of(settings.offset_header), span_of(digits));
	}
	record.has_field |= settings.any_headers;
}

static bool starts_record(struct span line)
{
	struct record r;

	record_init_line(&r, line);
	return regex_match(settings.record_start, record_text(&r)) != REGEX_NO_MATCH;
}

static uint32_t write_records(const struct file *f, const struct view *v, struct buf *out)
{
	struct span rest = v->bytes, body, line;
	uint32_t count = 0;

	while (span_split(&rest, '\n', &body)) {
		for (struct span after = rest;
		     settings.record_start && span_split(&after, '\n', &line) &&
		     body.len + line.len < JOINED_MAX && !starts_record(line);
		     rest = after)
			body = span_between(body.data, span_end(line));
		size_t start = out->len;

		start_record(f, body, v->offset + (uint64_t)(body.data - v->bytes.data));
		record_write(&record, out);
		stats->in++;
		if (out->len - start - 1 <= RECORD_MAX) {
			count++;
			continue;
		}
		out->len = start;
		rejects_add(&record, TOO_LONG);
	}
	return count;
}

/* How many records the lines are as they stand, or 0 if each must be written as one. */
static uint32_t count_if_records(struct span lines)
{
	if (settings.any_headers || settings.record_start || lines.len > RECORD_MAX ||
	    span_end(lines)[-1] != '\n')
		return 0;
	struct census census = census_of(lines);

	return census.has_pair ? 0 : (uint32_t)census.newlines;
}

static size_t whole_lines(struct span bytes)
{
	const char *newline = memrchr(bytes.data, '\n', bytes.len);

	return newline ? (size_t)(newline + 1 - bytes.data) : 0;
}

/*
 * How much of bytes is whole records, given that none ended in the first seen. ripeness is FRESH
 * unless they end where the file does.
 */
static size_t whole_records(struct span bytes, size_t seen, enum ripeness ripeness)
{
	bool overflows = seen <= JOINED_MAX && bytes.len > JOINED_MAX;

	if (ripeness == FRESH && !overflows && !whole_lines(span_skip(bytes, seen)))
		return 0;
	size_t whole = ripeness == FINISHED ? bytes.len : whole_lines(bytes);

	if (!settings.record_start || ripeness != FRESH)
		return whole;
	for (size_t end = whole, start; end > seen; end = start) {
		start = whole_lines((struct span){ bytes.data, end - 1 });
		if (start && starts_record((struct span){ bytes.data + start, end - 1 - start }))
			return start;
	}
	if (bytes.len <= JOINED_MAX)
		return 0;
	size_t fitting = whole_lines((struct span){ bytes.data, JOINED_MAX });

	return fitting ? fitting : whole;
}

/* Appends what follows offset, and returns whether the end, or the goal, was reached. */
static bool read_on(struct file *f, struct buf *out, size_t len, uint64_t offset)
{
	uint64_t at = f->content.base + offset;
	uint64_t left = f->content.kind ? UINT64_MAX : f->goal > at ? f->goal - at : 0;

	return content_read(&f->content, out, left < len ? left : len, offset).len < len;
}

static enum ripeness ripeness_at_end(const struct file *f)
{
	if (f->content.kind)
		return f->content.error ? IDLE : FINISHED;
	return f->goal == f->stamp.size && !f->content.error ? f->ripeness : FRESH;
}

static void advance(struct log *log, struct place to, struct mark *mark)
{
	mark->stream = log->id;
	mark->from = place_token(log->sent);
	mark->to = place_token(to);
	log->sent = to;
}

/* start holds the first bytes of a line that is too long to hold. */
static enum batch_result reject_line(struct file *f, struct span start, struct mark *mark)
{
	uint64_t end = f->log->sent.offset + start.len;
	const char *newline = NULL;
	struct place to;

	for (bool ended = false; !newline && !ended;) {
		raw.len = 0;
		ended = read_on(f, &raw, BATCH_SIZE, end);
		newline = memchr(raw.data, '\n', raw.len);
		end += newline ? (uint64_t)(newline - raw.data) : raw.len;
	}
	if (!newline && ripeness_at_end(f) != FINISHED)
		return f->content.error ? BATCH_FAILED : BATCH_HELD_LINE;
	/* The rest is read again in pieces, rather than copied whole. */
	start.len = BATCH_SIZE;
	start_record(f, start, f->log->sent.offset);
	rejects_begin(&record, TOO_LONG);
	for (uint64_t from = f->log->sent.offset + start.len; from < end; from += BATCH_SIZE) {
		raw.len = 0;
		read_on(f, &raw, end - from < BATCH_SIZE ? end - from : BATCH_SIZE, from);
		rejects_continue(buf_span(&raw));
	}
	rejects_continue(SPAN("\n"));
	stats->in++;
	if (!place_at(&f->content, end + (newline != NULL), &to))
		return BATCH_CHANGED;
	advance(f->log, to, mark);
	return BATCH_MADE;
}

/* It follows the read, so that a truncation and a rewrite cannot slip in between unseen. */
static bool is_continuation(struct file *f, struct view *v)
{
	size_t len = v->offset < LOOK_BACK ? v->offset : LOOK_BACK;

	if (!f->content.kind) {
		before.len = 0;
		v->before = content_read(&f->content, &before, len, v->offset - len);
	}
	return v->before.len == len && place_in(v, 0).sample == f->log->sent.sample &&
	       (f->content.kind || identify_still_holds(f, f->log));
}

static enum batch_result cut(struct file *f, struct buf *lines, struct mark *mark)
{
	struct view v = { .offset = f->log->sent.offset };
	size_t back = v.offset < LOOK_BACK ? v.offset : LOOK_BACK, len = 0;
	bool ended = false;

	before.len = 0;
	if (f->content.kind)
		v.before = content_read(&f->content, &before, back, v.offset - back);
	while (!len && !ended && lines->len <= RECORD_MAX) {
		size_t seen = lines->len;

		ended = read_on(f, lines, seen < RECORD_MAX ? BATCH_SIZE : 1, v.offset + seen);
		len = whole_records(buf_span(lines), seen, ended ? ripeness_at_end(f) : FRESH);
	}
	if (!v.offset)
		misfit_check(f->path, buf_span(lines));
	if (!len && f->content.error)
		return BATCH_FAILED;
	if (!is_continuation(f, &v))
		return BATCH_CHANGED;
	if (!len && !ended)
		return reject_line(f, buf_span(lines), mark);
	if (!len)
		return !lines->len                    ? BATCH_END
		       : whole_lines(buf_span(lines)) ? BATCH_HELD_RECORD
		                                      : BATCH_HELD_LINE;
	lines->len = len;
	v.bytes = buf_span(lines);
	print_learn(&f->log->print, &v);
	advance(f->log, place_in(&v, len), mark);
	stats->bytes_in += len;
	mark->records = count_if_records(v.bytes);
	stats->in += mark->records;
	if (!mark->records) {
		buf_swap(lines, &raw);
		lines->len = 0;
		mark->records = write_records(f, &v, lines);
		buf_clear(&raw);
	}
	return BATCH_MADE;
}

/* Spares reading all of a long unfinished line each time that it grows. */
static bool is_still_unfinished(struct file *f)
{
	uint64_t at = f->unfinished_to;

	if (at < f->log->sent.offset + BATCH_SIZE || f->content.base + at > f->goal ||
	    f->ripeness == FINISHED)
		return false;
	for (bool ended = false; !ended; at += raw.len) {
		raw.len = 0;
		ended = read_on(f, &raw, BATCH_SIZE, at);
		if (f->content.error || whole_lines(buf_span(&raw)))
			return false;
	}
	return true;
}

enum batch_result batch_cut(struct file *f, struct buf *lines, struct mark *mark)
{
	enum batch_result result = is_still_unfinished(f) ? BATCH_HELD_LINE : cut(f, lines, mark);

	f->unfinished_to = result == BATCH_HELD_LINE ? f->goal - f->content.base : 0;
	if (result != BATCH_MADE || !mark->records)
		buf_clear(lines);
	return result;
}
