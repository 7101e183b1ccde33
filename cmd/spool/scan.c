#include "scan.h"

#include <inttypes.h>

void scan_open(struct scan *s, const char *dir, struct place after)
{
	*s = (struct scan){ .dir = dir, .segment = SEGMENT_CLOSED, .until = NEVER };
	scan_move(s, after);
}

void scan_move(struct scan *s, struct place after)
{
	segment_close(&s->segment);
	s->at = after;
	s->counting = after.check != 0;
}

void scan_close(struct scan *s)
{
	segment_close(&s->segment);
}

static bool enter_next(struct scan *s, struct place limit)
{
	uint64_t next = s->at.segment + 1;

	while (next <= limit.segment && !segment_open(&s->segment, s->dir, next, false)) {
		struct queue numbers = segment_list(s->dir);
		uint64_t missing = next;

		while (queue_pop(&numbers, &next) && next <= missing)
			continue;
		next = next > missing ? next : UINT64_MAX;
		queue_free(&numbers);
	}
	if (next > limit.segment) {
		s->at = limit;
		segment_close(&s->segment);
		return false;
	}
	s->at.segment = next;
	s->at.offset = SEGMENT_START;
	s->size = 0;
	return true;
}

/* The next segment's head tells when the last record of this one was taken. */
static bool is_too_early(struct scan *s)
{
	struct frame head;

	if (!s->since || s->at.offset != SEGMENT_START ||
	    !segment_head(s->dir, s->at.segment + 1, &head) || head.arrival >= s->since)
		return false;
	s->at.records = head.end.records;
	return true;
}

/* How far the current segment may be read; it leaves those that are used up. */
static bool find_bytes(struct scan *s, struct place limit, uint64_t *end)
{
	while (place_before(s->at, limit)) {
		if (s->segment.fd < 0) {
			s->size = 0;
			segment_open(&s->segment, s->dir, s->at.segment, false);
		}
		if (s->segment.fd >= 0 && s->at.segment == limit.segment) {
			*end = limit.offset;
			return true;
		}
		if (s->segment.fd >= 0 && !s->size)
			s->size = segment_size(&s->segment);
		*end = s->size;
		if (s->at.offset < s->size && !is_too_early(s))
			return true;
		if (!enter_next(s, limit))
			break;
	}
	return false;
}

static void check_count(struct scan *s, const struct frame *f)
{
	uint64_t before = f->end.records - f->records;

	if (s->counting && before > s->at.records) {
		diag_warn("%" PRIu64 " records are lost from '%s', before byte %" PRIu64 " of '%s'",
		          before - s->at.records, s->dir, f->end.start, s->segment.path);
		s->faults++;
	}
	s->at.records = before;
	s->counting = true;
}

bool scan_peek(struct scan *s, struct place limit, struct frame *f)
{
	for (uint64_t end; find_bytes(s, limit, &end);) {
		if (!segment_frame(&s->segment, s->at.offset, end, f)) {
			uint64_t resume = segment_resume(&s->segment, s->at.offset, end);

			segment_keep_aside(&s->segment, s->at.offset, resume);
			s->faults++;
			s->at.offset = resume;
			continue;
		}
		check_count(s, f);
		if (f->records && f->taken >= s->since && f->taken < s->until)
			return true;
		s->at = f->end;
	}
	return false;
}

bool scan_take(struct scan *s, struct frame *f, struct buf *lines)
{
	s->at = f->end;
	if (!lines ||
	    (segment_load(&s->segment, f) && frame_unpack(f, buf_span(&s->segment.body), lines)))
		return true;
	segment_keep_aside(&s->segment, f->end.start, f->end.offset);
	diag_warn("%" PRIu32 " records are lost from '%s'", f->records, s->dir);
	s->faults++;
	return false;
}

int64_t scan_time_after(const char *dir, struct place after, struct place limit)
{
	struct scan s;
	struct frame f = { 0 };

	scan_open(&s, dir, after);
	for (uint64_t end; !f.records && find_bytes(&s, limit, &end);) {
		if (segment_frame(&s.segment, s.at.offset, end, &f)) {
			s.at = f.end;
		} else {
			s.at.offset = segment_resume(&s.segment, s.at.offset, end);
			f.records = 0;
		}
	}
	scan_close(&s);
	return f.records ? f.taken : 0;
}

struct place scan_oldest(const char *dir, int64_t *gone_until)
{
	struct queue numbers = segment_list(dir);
	const uint64_t *oldest = queue_at(&numbers, 0);
	struct frame head;

	if (!oldest || !segment_head(dir, *oldest, &head))
		head = (struct frame){ 0 };
	queue_free(&numbers);
	if (gone_until)
		*gone_until = head.arrival;
	return head.end;
}
