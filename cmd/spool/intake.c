#include "intake.h"

#include "base/stats.h"
#include "base/stop.h"

/* While records keep coming and nobody is waiting, syncs are this far apart. */
#define SYNC_INTERVAL 6

/* A pause in the input, and an amount, for which a sync has nothing to overlap with. */
#define LULL 20
#define LITTLE (16 * KIB)

/* A receipt that is due once the spool is durable up to end. */
struct owed_receipt {
	uint64_t seq;
	struct place end;
};

static bool held(void *arg, uint64_t stream, struct token *token)
{
	const struct intake *i = arg;

	return tail_token(i->tail, stream, token);
}

void intake_open(struct intake *i, struct cli_list files)
{
	*i = (struct intake){ .owed = QUEUE_OF(struct owed_receipt) };
	i->inlet = inlet_open(&(struct inlet_options){ .files = files, .held = held, .arg = i });
}

void intake_begin(struct intake *i, struct tail *tail, struct space *space, struct cache *cache)
{
	i->tail = tail;
	i->space = space;
	i->cache = cache;
}

static void hold(struct intake *i, const struct batch *batch)
{
	i->mark = batch->mark;
	i->holding = true;
	inlet_take_lines(i->inlet, &i->lines);
}

static bool append(struct intake *i)
{
	struct frame f = { .records = i->mark.records, .arrival = i->mark.arrival };

	if (i->mark.flags & MARK_MORE) {
		f.flags = FRAME_MORE;
	} else {
		f.flags = i->mark.flags & MARK_RETIRE ? FRAME_RETIRE : 0;
		f.stream = i->mark.stream;
		f.token = i->mark.to;
	}
	if (!tail_append(i->tail, &f, buf_span(&i->lines)))
		return false;
	if (i->cache && f.records)
		cache_put(i->cache, f.end, &i->lines);
	if (!i->cache)
		stats->out += f.records;
	buf_clear(&i->lines);
	return true;
}

/* The inlet has all the parts of a batch at hand, so the lock is never held while waiting. */
static bool append_parts(struct intake *i)
{
	struct batch batch;

	if (!append(i))
		return false;
	while (i->mark.flags & MARK_MORE) {
		if (inlet_next(i->inlet, &batch) != INLET_BATCH)
			die(STATUS_BUG, "a part of a batch is missing");
		hold(i, &batch);
		if (!append(i))
			die(STATUS_AGAIN, "cannot store a very large batch in '%s': %m",
			    i->tail->dir);
	}
	return true;
}

static bool store(struct intake *i)
{
	struct tail *t = i->tail;

	/* A filter dropped it all. Should it come again for want of its token, it will again. */
	if (!i->lines.len && !i->mark.flags)
		return true;
	tail_lock(t);

	bool used_up = !t->head.segment || t->damaged ||
	               t->end.offset - t->head.offset >= space_segment_size(i->space);
	bool stored = (!used_up || tail_roll(t)) && append_parts(i);

	if (!stored)
		retry_failed(&i->retry, "cannot add to '%s': %m", t->dir);
	tail_unlock(t);
	if (stored)
		retry_succeeded(&i->retry);
	else
		space_exhausted(i->space);
	return stored;
}

static bool take_batch(struct intake *i)
{
	struct batch batch;

	switch (inlet_next(i->inlet, &batch)) {
	case INLET_IDLE:
		return false;
	case INLET_BEGIN:
		/* The head may skip ahead on a token, so those of a dead run must be durable first.
		 */
		queue_free(&i->owed);
		if (inlet_marked(i->inlet)) {
			tail_refresh(i->tail);
			tail_sync(i->tail);
		}
		break;
	case INLET_BATCH:
		hold(i, &batch);
		break;
	case INLET_END:
		i->ended = true;
		break;
	}
	return true;
}

static bool sync_is_urgent(const struct intake *i)
{
	const struct tail *t = i->tail;

	return i->ended || !i->reading || inlet_awaited(i->inlet) ||
	       (i->cache && t->end.bytes - t->durable.bytes >= CACHE_SIZE * 2 / 5);
}

static void sync_if_due(struct intake *i)
{
	struct tail *t = i->tail;
	int64_t now = clock_now();

	if (!tail_unsynced(t) || tail_syncing(t) || (now < i->next_sync && !sync_is_urgent(i)))
		return;

	bool alone = now >= i->next_sync + LULL ||
	             (inlet_awaited(i->inlet) && t->end.bytes - t->durable.bytes < LITTLE);

	/* On a quick disk, waking a thread would cost about as much as the sync. */
	if (alone && t->quickest_sync && t->quickest_sync <= QUICK_SYNC)
		tail_sync(t);
	else
		tail_start_sync(t);
	i->next_sync = clock_now() + SYNC_INTERVAL;
}

static void commit(struct intake *i)
{
	const struct owed_receipt *oldest;
	uint64_t seq = 0;

	tail_pump(i->tail);
	sync_if_due(i);
	if (i->cache)
		cache_fit(i->cache, i->tail->quickest_sync);
	while ((oldest = queue_at(&i->owed, 0)) && !place_before(i->tail->durable, oldest->end)) {
		seq = oldest->seq;
		queue_pop(&i->owed, NULL);
	}
	inlet_receipt(i->inlet, seq);
}

bool intake_step(struct intake *i, bool wait)
{
	bool got_on = false;

	/* What is on its way at a stop has nowhere else to go, so the cap gives way. */
	bool room = space_has_room(i->space) || stop_requested();

	i->reading = !i->ended && !i->holding && room && !wait;
	if (i->reading)
		got_on = take_batch(i);
	else if (!i->ended)
		inlet_pump(i->inlet);
	if (i->holding && clock_now() >= i->retry.due && store(i)) {
		i->holding = false;
		got_on = true;
		if (i->mark.seq)
			queue_push(&i->owed, &(struct owed_receipt){ i->mark.seq, i->tail->end });
	} else if (i->holding && clock_now() >= retry_give_up_at(0, 0, false)) {
		i->holding = false;
		i->ended = i->lost = got_on = true;
	}
	stats->stalled = !i->ended && (!room || i->holding);
	commit(i);
	return got_on;
}

void intake_watch(struct intake *i, struct waiter *w)
{
	if (i->reading)
		inlet_watch(i->inlet, w);
	else
		inlet_watch_control(i->inlet, w);
	if (i->holding) {
		waiter_until(w, i->retry.due);
		waiter_until(w, retry_give_up_at(0, 0, false));
	}

	const struct owed_receipt *oldest = queue_at(&i->owed, 0);

	if (oldest && !place_before(i->tail->durable, oldest->end))
		waiter_until(w, 0);
	if (tail_unsynced(i->tail) && !tail_syncing(i->tail))
		waiter_until(w, i->next_sync);
	tail_watch(i->tail, w);
}

void intake_close(struct intake *i)
{
	inlet_close(i->inlet);
	queue_free(&i->owed);
	buf_free(&i->lines);
}
