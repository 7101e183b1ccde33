#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/stats.h"
#include "base/stop.h"
#include "disk/home.h"
#include "flights.h"
#include "flow/rejects.h"

struct run {
	struct fanout *fanout;
	struct inlet *in;
	struct flights flights;
	struct waiter waiter;
	struct record record;
	struct buf guarded; /* the batch, after --raw */
	uint64_t hurried;
	uint64_t *missed;
	bool new_head; /* its greeting waits until the last one's batches are settled */
	bool ended, failed;
	struct branch *culprit;
};

static void gather(struct fanout *f, branch_set set, struct span lines, uint32_t records)
{
	for (; set; set &= set - 1) {
		struct branch *b = &f->branches[__builtin_ctzll(set)];

		buf_add_span(&b->lines, lines);
		b->records += records;
	}
}

static void multiplex(struct run *run, struct span lines, branch_set required)
{
	struct fanout *f = run->fanout;

	for (struct span line, value; span_split(&lines, '\n', &line);) {
		record_parse(&run->record, line);

		bool found = record_get(&run->record, f->header, &value);
		const struct route *route = found ? map_get(&f->routes, value) : NULL;
		branch_set set = route ? route->branches : 0;

		if (!route || !route->mapped)
			route = &f->unmapped;
		set |= route->branches;
		gather(f, set, (struct span){ line.data, line.len + 1 }, 1);
		if (set & required)
			stats->out++;
		else if (route->mapped)
			stats->dropped++;
		else
			rejects_add(&run->record,
			            found ? "no branch takes that value"
			                  : "the header that chooses a branch is missing");
	}
}

static struct span guard(struct run *run, struct span lines)
{
	buf_clear(&run->guarded);
	for (struct span line; span_split(&lines, '\n', &line);) {
		record_init_line(&run->record, line);
		record_write(&run->record, &run->guarded);
	}
	return buf_span(&run->guarded);
}

static void send_batch(struct run *run, const struct batch *batch)
{
	struct fanout *f = run->fanout;
	struct span lines = f->raw ? guard(run, batch->lines) : batch->lines;
	branch_set required = 0;
	branch_set members = 0;

	for (size_t i = 0; i < f->count; i++) {
		required |= (branch_set)(f->branches[i].role == BRANCH_REQUIRED) << i;
		members |= (branch_set)(f->branches[i].role == BRANCH_MEMBER) << i;
	}
	gather(f, f->always & ~members, lines, batch->mark.records);
	if (f->header.len)
		multiplex(run, lines, required);
	else
		stats->out += batch->mark.records;
	rejects_sync();
	if (members)
		flights_send_to_group(&run->flights, lines, &batch->mark);
	else
		flights_send_copies(&run->flights, &batch->mark);
	for (struct branch *b = f->branches; b < branches_end(f); b++) {
		uint32_t records = b->records;

		if (b->role != BRANCH_OPTIONAL || !records || branch_send(b, &batch->mark))
			continue;
		if (!*run->missed && b->out)
			diag_warn("branch %s is too far behind, and misses records", b->name);
		*run->missed += records;
	}
}

/* The rules may have changed since a branch's sink last ran. */
static void report_strays(struct fanout *f, const char *home)
{
	DIR *folder = opendir(home);

	for (const struct dirent *e; folder && (e = readdir(folder));) {
		char *path = xprintf("%s/%s", home, e->d_name);
		bool stray = span_starts(span_of(e->d_name), SPAN(HOME_BRANCH));

		for (struct branch *b = f->branches; b < branches_end(f); b++)
			stray = stray && strcmp(e->d_name + strlen(HOME_BRANCH), b->name) != 0;
		if (stray && home_owed(path).files)
			diag_warn("no branch uses '%s' now, but it holds unpublished files; run "
			          "hdfsput-route with --state '%s/" HOME_SINK "' to publish them",
			          path, path);
		free(path);
	}
	if (folder)
		closedir(folder);
}

static void greet(struct run *run)
{
	const char *home = inlet_home(run->in);

	run->new_head = run->flights.told_foreign = false;
	run->hurried = 0;
	for (struct branch *b = run->fanout->branches; b < branches_end(run->fanout); b++)
		branch_begin(b, inlet_marked(run->in), home);
	if (home)
		report_strays(run->fanout, home);
}

static void hurry(struct run *run)
{
	for (struct branch *b = run->fanout->branches; b < branches_end(run->fanout); b++) {
		if (branch_busy(b) && (run->ended || b->role == BRANCH_REQUIRED))
			outlet_hurry(b->out);
		/* Until now it was free to commit lazily. */
		if (run->ended && b->role == BRANCH_OPTIONAL)
			b->progress_at = clock_now();
	}
}

/* An optional branch holds nothing up before the end. */
static int64_t timeout_of(const struct run *run, const struct branch *b)
{
	bool timed = b->role == BRANCH_MEMBER || (b->role == BRANCH_OPTIONAL && run->ended);

	return timed ? run->fanout->timeout : 0;
}

static void tend_branches(struct run *run)
{
	struct fanout *f = run->fanout;
	bool alive = false;

	for (struct branch *b = f->branches; b < branches_end(f); b++) {
		bool died = !branch_pump(b);

		if (died && b->role == BRANCH_REQUIRED && !run->culprit)
			run->culprit = b;
		else if (died && b->role != BRANCH_REQUIRED)
			diag_warn("branch %s has ended, and gets no more records", b->name);
		branch_check_progress(b, timeout_of(run, b));
		if (b->out && inlet_ending(run->in))
			outlet_ending(b->out);
		alive |= b->out && b->role != BRANCH_OPTIONAL;
	}
	run->failed = run->culprit || !alive;
	if (run->failed && !run->ended) {
		run->ended = true;
		hurry(run);
	}
}

static bool is_finished(struct run *run)
{
	/* Then receipts are of no use, but a branch that is still busy would be killed. */
	bool cut_short = run->failed || (inlet_broken(run->in) && inlet_marked(run->in));

	for (struct branch *b = run->fanout->branches; b < branches_end(run->fanout); b++)
		if (branch_busy(b) && !b->stalled && !(cut_short && b->role == BRANCH_REQUIRED))
			return false;
	return cut_short || !queue_count(&run->flights.queue);
}

/* False if there was nothing to take. */
static bool take_input(struct run *run)
{
	struct batch batch;
	enum inlet_event event = inlet_next(run->in, &batch);

	if (event == INLET_BATCH)
		send_batch(run, &batch);
	run->new_head = event == INLET_BEGIN;
	run->ended = event == INLET_END;
	if (run->new_head || run->ended || inlet_awaited(run->in) > run->hurried) {
		run->hurried = inlet_awaited(run->in);
		hurry(run);
	}
	return event != INLET_IDLE;
}

/* False once the run is over. */
static bool take_turn(struct run *run)
{
	tend_branches(run);
	flights_advance(&run->flights, run->in);
	if (run->ended && is_finished(run))
		return false;
	if (run->new_head && !run->ended && !queue_count(&run->flights.queue))
		greet(run);

	bool wants_input = !run->ended && !run->new_head && flights_has_room(&run->flights);

	if (wants_input && take_input(run))
		return true;
	if (wants_input)
		inlet_watch(run->in, &run->waiter);
	else
		inlet_watch_control(run->in, &run->waiter);
	for (struct branch *b = run->fanout->branches; b < branches_end(run->fanout); b++) {
		if (b->out && inlet_ending(run->in))
			outlet_ending(b->out);
		if (b->out)
			outlet_watch(b->out, &run->waiter);
		waiter_until(&run->waiter, branch_deadline(b, timeout_of(run, b)));
	}
	waiter_wait(&run->waiter);
	inlet_pump(run->in);
	return true;
}

static int wind_up(struct run *run)
{
	bool clean = !run->failed && !inlet_broken(run->in);
	bool broken_pipe = run->culprit && !run->culprit->pid && run->culprit->foreign;
	int status = STATUS_OK;

	if (run->failed && !run->culprit)
		diag_warn("no branch is left");
	if (broken_pipe)
		run->culprit->cut_short = false;
	inlet_close(run->in);
	for (struct branch *b = run->fanout->branches; b < branches_end(run->fanout); b++)
		branch_close(b, clean);
	/* The others fail because the culprit did, so its status is the true one. */
	for (struct branch *b = run->fanout->branches; b < branches_end(run->fanout); b++) {
		int own = branch_finish(b);

		if (b == run->culprit || !status)
			status = own;
	}
	if (broken_pipe)
		stop_by_broken_pipe();
	return status || clean ? status : STATUS_AGAIN;
}

int fanout_run(struct fanout *f)
{
	struct run run = { .fanout = f };
	int command_out = STDOUT_FILENO;

	/* Nothing but our own records may be on standard output, if that is a branch. */
	for (struct branch *b = f->branches; b < branches_end(f); b++)
		if (!strcmp(b->command, BRANCH_STDOUT))
			command_out = STDERR_FILENO;
	run.in = inlet_open(&(struct inlet_options){ .files = f->files });
	run.missed = stats_counter("missed by an optional branch", true);
	flights_init(&run.flights, f);
	for (struct branch *b = f->branches; b < branches_end(f); b++)
		branch_start(b, command_out);
	while (take_turn(&run))
		continue;

	int status = wind_up(&run);

	flights_free(&run.flights);
	waiter_free(&run.waiter);
	record_free(&run.record);
	buf_free(&run.guarded);
	stats_summary();
	return status;
}
