#include "roller.h"

#include <stdlib.h>

#include "base/memo.h"
#include "base/queue.h"
#include "base/stats.h"
#include "growth.h"
#include "marker.h"
#include "naming.h"
#include "publisher.h"
#include "settings.h"

/* Each unpublished piece costs some memory. */
#define PIECES_MAX 131072

enum reason {
	BY_SIZE,
	BY_COUNT,
	BY_AGE,
	BY_IDLENESS,
	BY_BUCKET,
	BY_CAP,
	BY_REQUEST,
	REASONS
};

struct route {
	struct growth growth;
	struct span key; /* in the map of open routes; empty once closed */
	int64_t opened, fed;
	bool late;    /* event time had passed its bucket when it was opened */
	bool changed; /* since the last checkpoint */
};

/* Where the last record with some headers went. */
struct shortcut {
	struct route *route;
	uint64_t closings; /* it holds until another route closes */
	int64_t moment;
};

static struct state *state;
static struct map open_routes;   /* oldest first */
static struct queue changed;     /* of routes */
static struct queue unannounced; /* of pieces whose temporary names are not in the journal */
static struct map tokens;        /* that have changed since the last checkpoint, by stream */
static struct memo shortcuts;
static uint64_t closings;
static size_t closed_count;
static size_t buffered; /* the capacity of all buffers */
static int64_t idle_check = NEVER;
static int64_t event_time; /* the latest so far */
static int64_t bucket_check;
static int64_t unstamped_at = NEVER; /* when the last batch came, if it had no timestamps */
static struct record record;
static struct buf key;
static uint64_t *rolls[REASONS], *incomplete, *by_clock;

void roller_init(void)
{
	static const char *const names[REASONS] = {
		"rolled by size",
		"rolled by count",
		"rolled by age",
		"rolled as idle",
		"rolled for a marker",
		"rolled at the cap",
		"rolled at a signal or the end",
	};
	bool has_defaults = strstr(settings.dest, ":-") || strstr(settings.prefix, ":-");

	changed = QUEUE_OF(struct route *);
	unannounced = QUEUE_OF(struct piece *);
	incomplete = stats_counter("without a header for the path", !has_defaults);
	by_clock = stats_counter(ROLLER_BY_CLOCK, false);
	for (int i = 0; i < REASONS; i++)
		rolls[i] = stats_counter(names[i], false);
}

void roller_free(void)
{
	map_free(&open_routes, NULL);
	queue_free(&changed);
	queue_free(&unannounced);
	record_free(&record);
	buf_free(&key);
}

void roller_use(struct state *s)
{
	state = s;
}

/* One commit names every new file, so that a crash cannot leave one that no run knows of. */
static void announce(void)
{
	if (!queue_count(&unannounced))
		return;
	state_lock(state);
	for (struct piece *p; queue_pop(&unannounced, &p);)
		piece_save(p);
	journal_commit(state->journal);
	state_unlock(state);
}

static void flush_all(void)
{
	announce();
	for (size_t i = 0; i < queue_count(&changed); i++) {
		struct route *r = *(struct route **)queue_at(&changed, i);

		growth_flush(&r->growth);
		buf_free(&r->growth.pending);
	}
	buffered = 0;
}

static void note_change(struct route *r)
{
	if (!r->changed)
		queue_push(&changed, &r);
	r->changed = true;
}

static bool has_passed(const struct piece *p)
{
	return p->bucket_end && event_time - settings.grace >= p->bucket_end;
}

static struct route *open_route(int64_t now, int64_t wall)
{
	struct map_entry *e = map_put(&open_routes, buf_span(&key));
	struct route *r = xalloc(sizeof(*r));
	struct piece *p = piece_new(state);

	e->value = r;
	r->key = e->key;
	r->opened = now;
	naming_assign(p, r->key);
	p->bucket_end = settings.marker ? naming_bucket_end(&record, wall) : 0;
	r->late = has_passed(p);
	marker_hold(p);
	growth_start(&r->growth, p);
	if (!p->staged)
		queue_push(&unannounced, &p);
	if (settings.idle && idle_check == NEVER)
		idle_check = now + settings.idle;
	return r;
}

static void close_route(struct route *r, enum reason reason)
{
	map_remove(&open_routes, r->key);
	r->key.len = 0;
	note_change(r);
	closed_count++;
	closings++;
	++*rolls[reason];
}

static void add_record(struct route *r, int64_t wall)
{
	struct growth *g = &r->growth;
	size_t before = g->pending.len;

	buffered -= g->pending.cap;
	encoder_stage(settings.encoding.format, &g->pending, record.body, wall);
	buffered += g->pending.cap;
	g->records++;
	note_change(r);
	if (settings.roll_size && g->written + g->pending.len >= settings.roll_size)
		close_route(r, BY_SIZE);
	else if (g->records == settings.roll_count)
		close_route(r, BY_COUNT);

	if (growth_fills_block(g)) {
		if (!g->written)
			announce();
		growth_write_blocks(g, g->pending.len - before);
	}
	if (buffered > growth_buffer_limit())
		flush_all();
}

static void note_token(const struct mark *mark)
{
	struct map_entry *e = map_put(&tokens, MAP_KEY(mark->stream));

	if (!e->value)
		e->value = xalloc(sizeof(struct token));
	*(struct token *)e->value = mark->flags & MARK_RETIRE ? (struct token){ 0 } : mark->to;
}

/* The record's open route, or NULL if it is to be dropped. */
static struct route *find_route(int64_t now, int64_t wall)
{
	struct span headers = record_headers_key(&record);
	struct memo_slot *slot = memo_slot(&shortcuts, headers);
	struct span known = memo_get(slot, headers);
	int64_t moment = naming_moment(wall);
	struct shortcut s;

	if (known.len) {
		memcpy(&s, known.data, sizeof(s));
		if (s.closings == closings && s.moment == moment)
			return s.route;
	}

	bool complete = naming_route(&record, wall, &key);

	/* An editor's blank line must not open a route of its own. */
	if (!complete && record_is_blank(&record))
		return NULL;
	s = (struct shortcut){ map_get(&open_routes, buf_span(&key)), closings, moment };
	if (!s.route)
		s.route = open_route(now, wall);
	if (complete)
		memo_put(slot, headers, MAP_KEY(s));
	else
		++*incomplete;
	return s.route;
}

void roller_take(struct span lines, const struct mark *mark)
{
	bool uses_time = naming_uses_time();
	bool needs_time = uses_time || settings.encoding.format != FORMAT_TEXT;
	int64_t present = clock_wall();
	int64_t arrival = mark->arrival ? mark->arrival : present;
	int64_t now = clock_now();

	for (struct span line; span_split(&lines, '\n', &line);) {
		int64_t wall;

		record_parse(&record, line);

		bool stamped = needs_time && record_timestamp(&record, &wall);

		if (!stamped)
			wall = arrival;

		struct route *r = find_route(now, wall);

		if (!r) {
			stats->dropped++;
			continue;
		}
		*by_clock += uses_time && !stamped && !mark->arrival;
		r->fed = now;
		add_record(r, wall);

		/* One wrong clock at a sender must not complete every bucket. */
		if (wall > event_time && wall <= present)
			event_time = wall;
		unstamped_at = stamped ? NEVER : now;
	}
	if (mark->stream && !(mark->flags & MARK_MORE))
		note_token(mark);
}

bool roller_token(uint64_t stream, struct token *token)
{
	const struct token *newer = map_get(&tokens, MAP_KEY(stream));

	if (!newer)
		return state_get_token(state, stream, token);
	*token = *newer;
	return token->len != 0;
}

static void close_idle(int64_t now)
{
	/* The pause keeps the cost of looking at many routes small. */
	int64_t soonest = now + 10 + (int64_t)open_routes.count / 100;

	idle_check = NEVER;
	MAP_EACH(e, &open_routes) {
		struct route *r = e->value;
		int64_t due = r->fed + settings.idle;

		if (due <= now)
			close_route(r, BY_IDLENESS);
		else if (due < idle_check)
			idle_check = due > soonest ? due : soonest;
	}
}

static void close_passed(void)
{
	MAP_EACH(e, &open_routes) {
		struct route *r = e->value;

		if (!r->late && has_passed(r->growth.piece))
			close_route(r, BY_BUCKET);
	}
}

/* Records without timestamps go by their arrival, so for them a silence lets event time pass. */
static int64_t follow_clock(int64_t now)
{
	if (unstamped_at == NEVER || !marker_waiting())
		return NEVER;
	if (now >= bucket_check && now >= unstamped_at + SECOND) {
		event_time = clock_wall() - SECOND;
		close_passed();
		state_lock(state);
		marker_advance(state, event_time);
		state_unlock(state);
	}
	if (now >= bucket_check)
		bucket_check = now + SECOND;
	return bucket_check;
}

int64_t roller_tick(bool quiet)
{
	int64_t now = clock_now();
	int64_t next = quiet && !queue_count(&changed) ? follow_clock(now) : NEVER;

	if (now >= idle_check)
		close_idle(now);
	if (idle_check < next)
		next = idle_check;
	if (next > now + SECOND && unstamped_at != NEVER && marker_waiting())
		next = now + SECOND;
	while (settings.roll_interval && open_routes.oldest) {
		struct route *r = open_routes.oldest->value;
		int64_t due = r->opened + settings.roll_interval;

		if (due > now)
			return due < next ? due : next;
		close_route(r, BY_AGE);
	}
	return next;
}

static void close_all(enum reason reason)
{
	MAP_EACH(e, &open_routes)
		close_route(e->value, reason);
}

void roller_close_all(void)
{
	close_all(BY_REQUEST);
}

bool roller_has_room(void)
{
	struct backlog complete = publisher_backlog();
	uint64_t staged = complete.staged + growth_staged();
	uint64_t limit = growth_staging_limit(staged);

	if (buffered && (growth_is_cramped() || buffered > limit / 4))
		flush_all();

	bool too_big = staged >= limit;
	bool too_many = complete.pieces + closed_count + open_routes.count >= PIECES_MAX;

	/* If complete pieces hold most of it, publishing those makes room without small files. */
	if (!closed_count && ((too_big && complete.staged <= limit / 2) ||
	                      (too_many && complete.pieces <= PIECES_MAX / 2)))
		close_all(BY_CAP);
	return !too_big && !too_many;
}

int64_t roller_oldest(void)
{
	const struct route *r = open_routes.oldest ? open_routes.oldest->value : NULL;

	return r ? piece_begun(r->growth.piece) : 0;
}

bool roller_has_closed(void)
{
	return closed_count != 0;
}

static void save_route(struct route *r)
{
	struct piece *p = r->growth.piece;

	piece_resize(p, r->growth.written, r->growth.records);
	if (!r->key.len) {
		/* What grew in DEST needs only its rename, and an upload needs only a name. */
		p->phase = p->staged ? PHASE_CLOSED : PHASE_READY;
		p->sent.length = p->length;
		if (!p->temp)
			naming_next_temp(p, false);
	}
	piece_save(p);
}

void roller_checkpoint(void)
{
	struct syncset set = { 0 };

	if (settings.marker)
		close_passed();
	flush_all();
	for (size_t i = 0; i < queue_count(&changed); i++)
		growth_prepare_sync(&(*(struct route **)queue_at(&changed, i))->growth, &set);
	syncset_run(&set);

	state_lock(state);
	for (size_t i = 0; i < queue_count(&changed); i++)
		save_route(*(struct route **)queue_at(&changed, i));
	MAP_EACH(e, &tokens) {
		uint64_t stream;

		memcpy(&stream, e->key.data, sizeof(stream));
		state_put_token(state, stream, e->value);
	}
	marker_advance(state, event_time);
	journal_commit(state->journal);
	state_unlock(state);
	map_free(&tokens, free);

	for (struct route *r; queue_pop(&changed, &r);) {
		struct piece *p = r->growth.piece;

		r->changed = false;
		if (r->key.len) {
			publisher_growing(p);
			continue;
		}
		growth_end(&r->growth);
		free(r);
		publisher_add(p);
	}
	closed_count = 0;
}
