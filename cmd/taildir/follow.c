#include "follow.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/stats.h"
#include "batch.h"
#include "first.h"
#include "identify.h"
#include "names.h"
#include "retire.h"
#include "ripen.h"
#include "settings.h"
#include "turns.h"
#include "watch.h"

/* Each look at a growing file costs a sync, so events are left to gather for this long. */
#define EVENT_PAUSE 20

/* Even inotify misses some things: a mount, or a write through a mapping. */
#define SAFETY_POLL MINUTE
#define DEFAULT_POLL SECOND

static struct source *source;
static struct buf lines;
static uint64_t barrier; /* nothing is sent until this seq has been settled */
static int64_t walk_due, earliest_walk, events_due, expiry_due;
static uint64_t bytes_done, bytes_found; /* on disk, for the progress bar */

static void note_if_unpacked(struct log *log)
{
	const struct file *f = log->file;

	if (f && f->content.kind && f->exhausted && log->acked.offset == log->sent.offset &&
	    !span_equal(MAP_KEY(log->unpacked), MAP_KEY(f->stamp))) {
		log->unpacked = f->stamp;
		ledger_touch(log);
	}
}

static void acked(void *arg, const struct mark *mark, bool by_receipt)
{
	struct log *log = ledger_find(mark->stream);
	struct place place;

	(void)arg;
	if (!log || !place_of_token(&mark->to, &place))
		return;
	ledger_acknowledge(log, place, by_receipt);
	note_if_unpacked(log);
}

/* Whether a place that lies ahead can belong to the log. The file may be a copy that ends sooner.
 */
static bool go_ahead(struct log *log, struct place place)
{
	struct file *f = log->file;
	enum likeness likeness = f && file_open(f) ? place_check(&f->content, place) : HOLDS;

	if (likeness == UNLIKE && identify_still_holds(f, log))
		return false;
	log->sent = place;
	if (likeness != HOLDS)
		identify_release(f, true);
	return true;
}

static void seek(void *arg, uint64_t stream, const struct token *token)
{
	struct log *log = ledger_find(stream);
	struct place place;

	(void)arg;
	if (log) {
		log->sent = log->acked;
		log->agreed = true;
		if (log->file) {
			log->file->exhausted = log->file->held = false;
			log->file->unfinished_to = 0;
			set_add(&files_changed, log->file);
		}
		if (place_of_token(token, &place) &&
		    (place.offset <= log->acked.offset || go_ahead(log, place))) {
			log->last_seq =
				send_empty(source, stream, place_token(log->sent), MARK_RESTART);
			return;
		}
		diag_warn("'%s' is not what the next stage has seen of it; going on from the saved "
		          "position",
		          log->path);
		ledger_renumber(log);
		ledger_commit();
	}
	send_empty(source, stream, *token, MARK_RESTART | MARK_RETIRE);
}

static void walk(void)
{
	int64_t began = clock_now();
	bool covered = files_walk();
	int64_t now = clock_now();

	/* However many files there are, walking takes a tenth of the time at most. */
	earliest_walk = now + 10 * (now - began);
	walk_due = now + (settings.poll ? settings.poll : covered ? SAFETY_POLL : DEFAULT_POLL);
	if (settings.once)
		walk_due = NEVER;
	else if (walk_due < earliest_walk)
		walk_due = earliest_walk;
}

/* Each look at an archive unpacks it from the top, so one in the making is left to settle. */
static bool is_being_packed(struct file *f)
{
	if (!f->content.kind || f->checked || clock_now() >= f->altered + QUIET)
		return false;
	char *plain = span_dup(name_unpacked(f->path));
	bool busy = f->log || !access(plain, F_OK);

	free(plain);
	if (busy)
		file_wake_at(f, f->altered + QUIET);
	return busy;
}

static void attend(struct file *f, struct map *unknown)
{
	file_refresh(f);
	set_remove(&files_changed, f);
	set_remove(unknown, f);
	file_wake_at(f, NEVER);
	if (file_is_lost(f)) {
		if (f->log)
			identify_release(f, true);
		file_forget(f);
	} else if (is_being_packed(f)) {
		turns_leave(f);
	} else if (!f->log) {
		set_add(unknown, f);
	} else if (f->checked || identify_check(f)) {
		identify_note_name(f);
		turns_join(f);
	}
}

/* Every orphan must be known as one, and every copy found, before any file is called new. */
static void attend_to_all(void)
{
	struct map unknown = { 0 };

	for (;;) {
		if (files_want_walk)
			walk();
		if (!files_changed.count)
			identify_search();
		if (!files_changed.count)
			break;
		while (files_changed.count)
			attend(files_changed.oldest->value, &unknown);
	}
	identify_files(&unknown);
	map_free(&unknown, NULL);
}

static void reach_end(struct file *f)
{
	f->exhausted = true;
	note_if_unpacked(f->log);
	if (!disposing() && !ripen_is_rotated(f) && !f->content.kind)
		return;
	if (!f->glob || disposing()) {
		if (ripen_fully(f))
			retire_when_settled(source, f);
	} else if (f->content.kind || (!settings.once && ripen_fully(f))) {
		file_close(f);
	}
}

/* A seek may yet void what an old generation has sent, and the next must not overtake it. */
static void keep_order(const struct file *f)
{
	if (f->log->agreed || f->log->last_seq <= source_settled(source) ||
	    source_foreign(source) || (!ripen_is_rotated(f) && !name_looks_rotated(f->path)))
		return;
	barrier = f->log->last_seq;
	source_hurry(source);
}

static void end_turn(struct file *f, enum batch_result result)
{
	const char *error = f->content.error;
	bool grown = !f->content.kind && f->stamp.size > f->goal;

	turns_leave(f);
	content_rest(&f->content);
	keep_order(f);
	if (result == BATCH_CHANGED) {
		identify_release(f, true);
	} else if (result == BATCH_FAILED) {
		(f->content.kind ? file_damaged : file_failed)(f, error);
	} else if (result == BATCH_END && !grown) {
		reach_end(f);
	} else if (grown || (result == BATCH_HELD_RECORD ? ripen_to_idle(f) : ripen_fully(f))) {
		turns_join(f);
	} else {
		f->held = result == BATCH_HELD_LINE;
	}
}

static uint64_t bytes_read(const struct file *f)
{
	if (!f->content.kind)
		return f->log->sent.offset;
	return f->content.archive ? (uint64_t)lseek(f->content.fd, 0, SEEK_CUR) : 0;
}

static void take_turn(struct file *f)
{
	struct mark mark = { 0 };
	bool starting = !f->goal;

	if (starting)
		f->goal = f->stamp.size;
	if (f->content.kind ? f->exhausted : f->content.base + f->log->sent.offset >= f->goal) {
		end_turn(f, BATCH_END);
		return;
	}
	if (!file_open(f)) {
		turns_leave(f);
		return;
	}
	if (starting || f->content.kind)
		file_make_durable(f);
	uint64_t done = bytes_read(f);
	enum batch_result result = batch_cut(f, &lines, &mark);

	if (result != BATCH_MADE) {
		end_turn(f, result);
		return;
	}
	retry_succeeded(&f->retry);
	f->held = false;
	f->log->last_seq = source_send(source, &lines, &mark);
	if (settings.once && bytes_read(f) > done) {
		bytes_done += bytes_read(f) - done;
		progress_show(bytes_done, bytes_found > bytes_done ? bytes_found : bytes_done);
	}
}

/* Does all but the reading, and returns when a file is next due. */
static int64_t keep_house(void)
{
	int64_t now = clock_now();

	if (!settings.once && now >= events_due) {
		if (watch_read(files_note_write) && earliest_walk < walk_due)
			walk_due = earliest_walk;
		if (files_changed.count)
			events_due = now + EVENT_PAUSE;
	}
	files_want_walk |= now >= walk_due;
	files_wake();
	while (files_want_walk || files_changed.count)
		attend_to_all();
	if (now >= expiry_due) {
		retire_old_orphans(source);
		expiry_due = now + HOUR;
	}
	if (now >= ledger_due())
		ledger_commit();
	return files_wake();
}

static void start(void)
{
	if (!settings.once && !settings.poll)
		watch_open();
	MAP_EACH(e, ledger_logs())
		if (!((struct log *)e->value)->lost)
			identify_want(e->value);
	walk();
	attend_to_all();
	first_finish();
	ledger_commit();
	if (!files_all()->count && !ledger_logs()->count && !input_status && !disposing())
		diag_note(settings.once ? "no file matches" : "no file matches yet; waiting");
	MAP_EACH(e, files_all()) {
		const struct file *f = e->value;

		if (f->log && !f->exhausted)
			bytes_found += f->stamp.size - (f->content.kind ? 0 : f->log->sent.offset);
	}
}

static void report_held_lines(void)
{
	MAP_EACH(e, files_all()) {
		const struct file *f = e->value;

		if (f->held)
			diag_note(
				"the last line of '%s' has no newline yet, and is left for a later "
				"run; --idle sets how long it waits",
				f->path);
	}
}

void follow(struct source *src, const char *home)
{
	struct waiter w = { 0 };

	source = src;
	source_begin(src, &(struct source_options){ .home = home,
	                                            .receipted = ledger_receipted(),
	                                            .consume = settings.consume,
	                                            .acked = acked,
	                                            .seek = seek });
	if (settings.once)
		source_ending(src);
	start();
	for (source_pump(src); !source_stopped(src); source_pump(src)) {
		bool retiring = retire_settled(src);
		int64_t file_due = keep_house();

		if (turns_waiting() && source_has_room(src) && source_settled(src) >= barrier) {
			take_turn(turns_next());
			continue;
		}
		if (settings.once && !turns_waiting()) {
			if (source_idle(src) && !retiring && file_due == NEVER)
				break;
			source_hurry(src);
		}
		source_watch(src, &w);
		if (clock_now() < events_due)
			waiter_until(&w, events_due);
		else
			watch_wait(&w);
		waiter_until(&w, file_due);
		waiter_until(&w, walk_due);
		waiter_until(&w, ledger_due());
		waiter_wait(&w);
	}
	progress_end();
	if (settings.once && !source_stopped(src))
		report_held_lines();
	else if (settings.once)
		input_status = STATUS_AGAIN;
	source_drain(src);
	waiter_free(&w);
}
