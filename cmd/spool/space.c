#include "space.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/units.h"
#include "cursor.h"

#define LARGEST_SEGMENT (32 * MIB)
#define LARGEST_MARGIN (256 * MIB)
#define LOOK_WHEN_FULL 100

/* The lowest of the cursors. With none, nothing has been delivered. */
static struct place delivered_place(struct space *s)
{
	struct map names = cursor_names(s->tail->dir);
	struct place lowest = { 0 };

	s->slowest[0] = '\0';
	MAP_EACH(e, &names) {
		struct cursor c;

		cursor_peek(&c, s->tail->dir, e->key.data);
		if (!s->slowest[0] || place_before(c.place, lowest)) {
			lowest = c.place;
			snprintf(s->slowest, sizeof(s->slowest), "%s", e->key.data);
		}
		cursor_close(&c);
	}
	map_free(&names, NULL);
	return lowest;
}

/* The sink needs room to take what would free more, so a part of the disk is left to it. */
static bool disk_has_less(const struct space *s, uint64_t margins)
{
	struct statvfs disk;

	if (statvfs(s->tail->dir, &disk) < 0)
		die(STATUS_IO, "cannot measure the disk of '%s': %m", s->tail->dir);

	uint64_t eighth = (uint64_t)disk.f_blocks * disk.f_frsize / 8;

	return (uint64_t)disk.f_bavail * disk.f_frsize <
	       margins * (eighth < LARGEST_MARGIN ? eighth : LARGEST_MARGIN);
}

static bool over_cap(const struct space *s)
{
	return s->cap && s->older + s->tail->end.offset >= s->cap;
}

static bool is_old(const struct space *s, int64_t taken)
{
	return s->retain != NEVER && taken <= clock_wall() - s->retain;
}

static void delete_delivered(struct space *s, struct place delivered, bool pressed)
{
	const char *dir = s->tail->dir;
	struct queue numbers = segment_list(dir);
	uint64_t number;
	const uint64_t *each;

	s->older = 0;
	s->segment = s->tail->end.segment;
	for (size_t i = 0; (each = queue_at(&numbers, i)) && *each < s->segment; i++)
		s->older += segment_bytes(dir, *each);
	while (queue_pop(&numbers, &number) && number < s->segment && queue_count(&numbers)) {
		struct frame next;
		bool known = segment_head(dir, *(uint64_t *)queue_at(&numbers, 0), &next);

		if (delivered.segment <= number &&
		    !(known && delivered.segment && delivered.records == next.end.records))
			break;
		if (!pressed && !over_cap(s) && !disk_has_less(s, 2) &&
		    !(known && is_old(s, next.arrival)))
			break;

		char *path = segment_path(dir, number);
		uint64_t size = segment_bytes(dir, number);

		if (unlink(path) < 0 && errno != ENOENT)
			die(STATUS_IO, "cannot remove '%s': %m", path);
		s->older -= size < s->older ? size : s->older;
		free(path);
	}
	queue_free(&numbers);
}

static void tidy(struct space *s, bool pressed)
{
	struct tail *t = s->tail;
	struct place delivered = delivered_place(s);

	if (t->writing)
		tail_refresh(t);
	delete_delivered(s, delivered, pressed);
	s->disk_short = disk_has_less(s, 1);

	/* The newest segment cannot go until there is a newer one. */
	bool wanted = pressed || over_cap(s) || s->disk_short;

	if (t->writing && t->begun &&
	    (is_old(s, t->begun) || (wanted && delivered.records == t->end.records))) {
		tail_lock(t);
		tail_roll(t);
		tail_unlock(t);
		delete_delivered(s, delivered, pressed);
		s->disk_short = disk_has_less(s, 1);
	}
	s->checked_at = t->end.offset;

	int64_t interval = s->retain / 8 < MINUTE ? s->retain / 8 + SECOND : MINUTE;

	s->tidy_at = clock_now() + (over_cap(s) || s->disk_short ? LOOK_WHEN_FULL : interval);
}

void space_open(struct space *s, struct tail *tail, uint64_t cap, int64_t retain)
{
	*s = (struct space){ .tail = tail, .cap = cap, .retain = retain };
	tidy(s, false);
}

uint64_t space_segment_size(const struct space *s)
{
	return s->cap && s->cap / 8 < LARGEST_SEGMENT ? s->cap / 8 : LARGEST_SEGMENT;
}

static void report(const struct space *s)
{
	const char *dir = s->tail->dir;
	char *reader = s->slowest[0] ? xprintf("the cursor '%s' moves on", s->slowest)
	                             : xstrdup("it is read");

	if (over_cap(s))
		diag_warn("'%s' has reached its --max-size of %s; input waits until %s", dir,
		          units_size(s->cap).text, reader);
	else
		diag_warn("the disk of '%s' is nearly full; input waits until there is room or %s",
		          dir, reader);
	free(reader);
}

bool space_has_room(struct space *s)
{
	static int64_t quiet_until;
	const struct place *end = &s->tail->end;

	if (!s->full && (over_cap(s) || s->segment != end->segment ||
	                 (end->offset > s->checked_at + 256 * KIB &&
	                  (s->checked_at = end->offset, disk_has_less(s, 1)))))
		tidy(s, false);

	/* An empty spool takes a batch whatever the margin, or a crowded disk would stop it for
	 * good. */
	s->full = (over_cap(s) || s->disk_short) && (s->older || s->tail->begun);
	if (s->full && clock_now() >= quiet_until) {
		report(s);
		quiet_until = clock_now() + MINUTE;
	}
	return !s->full;
}

void space_exhausted(struct space *s)
{
	tidy(s, true);
}

void space_moved(struct space *s)
{
	if (s->full || disk_has_less(s, 2))
		s->tidy_at = 0;
}

void space_pump(struct space *s)
{
	if (clock_now() >= s->tidy_at)
		tidy(s, false);
}

void space_watch(const struct space *s, struct waiter *w)
{
	waiter_until(w, s->tidy_at);
}
