/* hdfsput-route: route records by header into rolling files, on HDFS or in a local folder. */
#include <inttypes.h>
#include <malloc.h>

#include "base/stats.h"
#include "base/stop.h"
#include "chores.h"
#include "flow/inlet.h"
#include "growth.h"
#include "marker.h"
#include "naming.h"
#include "pool.h"
#include "publisher.h"
#include "roller.h"
#include "settings.h"

/* How long what was taken may go without a checkpoint, and how long if something waits for one. */
#define LAZY_DELAY SECOND
#define URGENT_DELAY 100

/* A finished run does not wait long on files that are another DEST's. */
#define EARLIER_DEST_PATIENCE (5 * SECOND)

static struct inlet *in;
static struct state *state;
static struct waiter waiter;
static bool ended;
static bool gave_up;
static bool mid_batch;
static bool roll_requested;
static uint64_t taken_seq;
static uint64_t durable_in;         /* stats->in at the last checkpoint */
static int64_t taken_since = NEVER; /* the first batch after the last checkpoint */
static int64_t checkpoint_cost;

static struct owed all_owed(void)
{
	struct owed sum = { 0 };

	for (struct state *s = states; s; s = s->next) {
		state_lock(s);
		sum.files += s->owed.files;
		sum.records += s->owed.records;
		sum.bytes += s->owed.bytes;
		state_unlock(s);
	}
	return sum;
}

static void show_backlog(void)
{
	struct owed owed = all_owed();

	if (publisher_oldest())
		stats->backlog_since = publisher_oldest();
	else
		stats->backlog_since = owed.records ? roller_oldest() : 0;
	stats->backlog_records = owed.records;
	stats->backlog_bytes = owed.bytes;
}

static _Noreturn void leave_unfinished(void)
{
	struct owed owed = all_owed();

	stats_summary();
	die(STATUS_AGAIN,
	    "giving up with %" PRIu64 " records unpublished; "
	    "run it again to go on from what is kept in '%s'",
	    owed.records, state->folder);
}

static int64_t give_up_time(int64_t stuck_since)
{
	static int64_t ending_since;
	struct backlog backlog = publisher_backlog();
	int64_t limit = settings.give_up;

	if (limit == GIVE_UP_DEFAULT && inlet_marked(in) && inlet_ending(in))
		journal_limit_waits(MINUTE);
	if (stuck_since == NEVER)
		return retry_give_up_at(0, 0, false);
	if (limit == GIVE_UP_DEFAULT && inlet_ending(in)) {
		if (!ending_since)
			ending_since = clock_now();
		if (ending_since > stuck_since)
			stuck_since = ending_since;
		if (ended && backlog.earlier && backlog.earlier == backlog.pieces)
			limit = EARLIER_DEST_PATIENCE;
	}
	return retry_give_up_at(limit, stuck_since, inlet_ending(in));
}

/*
 * Publishing goes on meanwhile, as that is what frees space. Records from a foreign head have no
 * copy but the one in memory, so only the operator may give up on them.
 */
static void wait_for_disk(const struct retry *trouble)
{
	stats->stalled = true;
	while (clock_now() < trouble->due) {
		bool may_give_up = inlet_marked(in) || settings.give_up != GIVE_UP_DEFAULT;
		int64_t give_up = give_up_time(may_give_up ? trouble->since : NEVER);

		if (clock_now() >= give_up && !inlet_marked(in))
			die(STATUS_IO,
			    "giving up; the last %" PRIu64 " records read are stored nowhere",
			    stats->in - durable_in);
		if (clock_now() >= give_up)
			leave_unfinished();
		inlet_pump(in);
		publisher_pump();
		inlet_watch_control(in, &waiter);
		publisher_watch(&waiter);
		waiter_until(&waiter, trouble->due < give_up ? trouble->due : give_up);
		waiter_wait(&waiter);
		roll_requested |= stop_take_hangup();
	}
}

static void checkpoint(void)
{
	int64_t start = clock_now();

	roller_checkpoint();
	inlet_receipt(in, taken_seq);
	taken_since = NEVER;
	durable_in = stats->in;
	checkpoint_cost = clock_now() - start;
	show_backlog();
}

static int64_t checkpoint_time(bool idle, bool full)
{
	bool urgent = roller_has_closed() || inlet_awaited(in) || full || ended;
	int64_t delay = urgent ? URGENT_DELAY : LAZY_DELAY;

	if (mid_batch || (taken_since == NEVER && !roller_has_closed()))
		return NEVER;
	if ((urgent && idle) || taken_since == NEVER)
		return 0;
	if (settings.live && settings.live < delay)
		delay = settings.live;

	/* With very many routes, checkpoints must not come to take most of the time. */
	if (delay < 4 * checkpoint_cost)
		delay = checkpoint_cost < 2 * SECOND ? 4 * checkpoint_cost : 8 * SECOND;
	return taken_since + delay;
}

static bool holds_token(void *arg, uint64_t stream, struct token *token)
{
	(void)arg;
	return roller_token(stream, token);
}

static void begin(void)
{
	struct state *next = state_open(inlet_home(in), publisher_add);

	taken_seq = 0;
	if (state && next != state) {
		roller_close_all();
		checkpoint();
	}
	state = next;
	roller_use(state);
	marker_resume();
}

/* False if there is no input for now. */
static bool take_input(void)
{
	struct batch batch;

	switch (inlet_next(in, &batch)) {
	case INLET_IDLE:
		return false;
	case INLET_BEGIN:
		begin();
		break;
	case INLET_BATCH:
		roller_take(batch.lines, &batch.mark);
		mid_batch = batch.mark.flags & MARK_MORE;
		if (!mid_batch)
			taken_seq = batch.mark.seq;
		if (taken_since == NEVER)
			taken_since = clock_now();
		break;
	case INLET_END:
		ended = true;
		roller_close_all();
		checkpoint();
		break;
	}
	return true;
}

/* What is on its way from upstream is stored first, as it may have no other copy. */
static int64_t consider_giving_up(void)
{
	int64_t give_up = give_up_time(pool_stuck_since());

	if (!gave_up && clock_now() >= give_up) {
		gave_up = true;
		stop_request();
	}
	if (gave_up && ended)
		leave_unfinished();
	return gave_up ? NEVER : give_up;
}

static void run(void)
{
	for (;;) {
		if (stop_take_hangup() || roll_requested)
			roller_close_all();
		roll_requested = false;

		bool full = !ended && !roller_has_room() && !mid_batch && !stop_requested();
		bool idle = ended || full || !take_input();
		int64_t next_roll = roller_tick(idle && !full && !ended);

		if (clock_now() >= checkpoint_time(idle, full))
			checkpoint();
		publisher_pump();
		marker_pump();
		if (ended && publisher_idle() && marker_idle() && chores_finish())
			return;
		chores_pump();
		stats->stalled = full;

		int64_t give_up = consider_giving_up();

		if (!idle || roll_requested || (full && (roller_has_room() || roller_has_closed())))
			continue;
		show_backlog();
		if (full)
			inlet_pump(in);
		(full ? inlet_watch_control : inlet_watch)(in, &waiter);
		publisher_watch(&waiter);
		chores_watch(&waiter);
		waiter_until(&waiter, next_roll);
		waiter_until(&waiter, checkpoint_time(idle, full));
		waiter_until(&waiter, give_up);
		waiter_wait(&waiter);
	}
}

int main(int argc, char **argv)
{
	struct inlet_options input = { .files = settings_parse(argc, argv), .held = holds_token };

	/* Buffers come and go at each checkpoint, and should not cost page faults each time. */
	mallopt(M_TRIM_THRESHOLD, 8 * MIB);
	mallopt(M_MMAP_THRESHOLD, MIB);

	if (settings.give_up != GIVE_UP_DEFAULT)
		journal_limit_waits(settings.give_up);
	stop_catch_hangup();
	in = inlet_open(&input);
	naming_init();
	growth_init(wait_for_disk);
	roller_init();
	publisher_init();
	chores_init();
	run();

	bool broken = inlet_broken(in);
	uint64_t by_clock = *stats_counter(ROLLER_BY_CLOCK, false);

	if (by_clock && !stop_requested())
		diag_note("%" PRIu64
		          " records had no timestamp header, so the clock chose their paths",
		          by_clock);
	place_abort_all();
	pool_close();

	enum status status = publisher_close();

	chores_close();
	marker_close();
	roller_free();
	growth_close();
	naming_free();
	state_close_all();
	place_close_all();
	inlet_close(in);
	waiter_free(&waiter);
	stats_summary();
	return (int)(status == STATUS_OK && broken ? STATUS_AGAIN : status);
}
