#include "flow/inlet.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/map.h"
#include "base/stats.h"
#include "base/stop.h"
#include "disk/file.h"
#include "flow/cutter.h"
#include "flow/feed.h"
#include "flow/parts.h"
#include "flow/rejects.h"

#define SILENT_HEAD SECOND

/* After a stop, how long a foreign writer has to finish its line. */
#define STOP_GRACE 100

/* What is known of a stream in this run. A stream that has shown no batch is absent. */
static char following, discarding;

struct inlet {
	struct inlet_options options;
	struct feed feed;
	struct cutter cutter;
	struct parts parts;
	struct queue messages; /* in step with the bytes; each owns its text */
	struct buf lines;      /* of a batch that has a mark */
	bool lines_given;
	struct map streams;

	int64_t opened;
	bool begun; /* INLET_BEGIN has been given for this head */
	bool ever_begun;
	bool marked;    /* this head wants receipts */
	bool has_marks; /* and has yet to leave */
	char *home;
	int home_lock;
	uint64_t yielded, hurried, receipted;

	bool idle; /* inlet_next had nothing, and no message has come since */
	bool wants_bytes, writer_ending, file_ended, ended, broken;
	unsigned departures; /* among the messages */
	bool stop_sent;
	int64_t stop_by;
	size_t last_bytes; /* what is still read once stop_by has passed */
};

struct inlet *inlet_open(const struct inlet_options *options)
{
	struct inlet *in = xalloc(sizeof(*in));

	stop_init();
	in->options = *options;
	in->messages = QUEUE_OF(struct message);
	in->parts = PARTS_INIT;
	in->home_lock = -1;
	in->opened = clock_now();
	in->stop_by = NEVER;
	in->last_bytes = SIZE_MAX;
	feed_open(&in->feed, options->files);
	return in;
}

void inlet_tell(struct inlet *in, const struct notice *n)
{
	struct mark mark = { .flags = n->kind, .seq = n->seq, .stream = n->stream, .to = n->token };

	if (n->kind <= NOTICE_UNSEEN && n->seq > in->receipted)
		in->receipted = n->seq;
	if (in->feed.link.met && (in->has_marks || n->kind == NOTICE_STOP))
		link_send(&in->feed.link,
		          &(struct message){ .kind = MESSAGE_NOTICE, .mark = mark });
}

static void take_messages(struct inlet *in)
{
	for (struct message m; link_receive(&in->feed.link, &m);) {
		in->idle = false;
		if (m.kind == MESSAGE_MET) {
			in->writer_ending = in->stop_sent = false;
			stats->input.state = JOINT_PLAIN;
		} else if (m.kind == MESSAGE_ENDING) {
			in->writer_ending = true;
		} else {
			in->departures += m.kind == MESSAGE_LEFT;
			m.text.data = m.text.len ? span_dup(m.text) : NULL;
			queue_push(&in->messages, &m);
		}
	}
	if (!stop_requested())
		return;
	if (in->feed.link.met && !in->stop_sent) {
		inlet_tell(in, &(struct notice){ .kind = NOTICE_STOP });
		in->stop_sent = true;
	}
	if (link_connected(&in->feed.link))
		in->stop_by = NEVER;
	else if (in->stop_by == NEVER)
		in->stop_by = clock_now() + STOP_GRACE;
}

void inlet_pump(struct inlet *in)
{
	feed_ready(&in->feed);
	take_messages(in);
}

static void drop_message(struct inlet *in)
{
	struct message m = { 0 };

	queue_pop(&in->messages, &m);
	in->departures -= m.kind == MESSAGE_LEFT;
	free((char *)m.text.data);
}

static enum inlet_event begin(struct inlet *in, bool marked, const char *home)
{
	free(in->home);
	io_close(&in->home_lock);
	map_free(&in->streams, NULL);
	in->home = home ? xstrdup(home) : NULL;
	in->begun = in->ever_begun = true;
	in->marked = in->has_marks = marked;
	in->yielded = in->hurried = in->receipted = 0;
	rejects_set_home(in->home);
	if (marked)
		stats->input.state = JOINT_RECEIPTS;
	if (home && in->options.held) {
		in->home_lock = open(home, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (in->home_lock < 0)
			die(STATUS_IO, "cannot open '%s': %m", home);
		file_lock(in->home_lock, home);
	}
	return INLET_BEGIN;
}

static void end_input(struct inlet *in, bool broken)
{
	in->ended = true;
	in->broken |= broken;
	in->has_marks = false;
	feed_close(&in->feed);
}

/* What it left in the pipe will come again, and must not be taken for a foreign writer's. */
static void writer_died(struct inlet *in)
{
	struct feed *f = &in->feed;

	diag_warn("the stage before this one ended before its work was done");
	in->lines.len = 0;
	if (link_has_bit(&f->link, PIPE_HAS_MARKS) && io_unread(f->fd))
		feed_read(f, &in->lines, io_unread(f->fd));
	link_set_bit(&f->link, PIPE_HAS_MARKS | PIPE_HAS_WRITER, false);
	end_input(in, true);
}

/* Whether the batch follows on from what is stored. If not, its source is told to seek. */
static bool follows_on(struct inlet *in, const struct mark *mark)
{
	struct notice seek = { .kind = NOTICE_SEEK, .stream = mark->stream };

	if (!in->options.held || !mark->stream)
		return true;

	struct map_entry *known = map_put(&in->streams, MAP_KEY(mark->stream));

	if (mark->flags & MARK_RESTART) {
		known->value = &following;
	} else if (!known->value) {
		bool differs = in->options.held(in->options.arg, mark->stream, &seek.token) &&
		               !span_equal(token_span(&seek.token), token_span(&mark->from));

		known->value = differs ? &discarding : &following;
		if (differs)
			inlet_tell(in, &seek);
	}
	if (known->value == &discarding)
		return false;
	if ((mark->flags & MARK_RETIRE) && !(mark->flags & MARK_MORE))
		map_remove(&in->streams, MAP_KEY(mark->stream));
	return true;
}

static enum inlet_event yield_marked(struct inlet *in, struct batch *batch)
{
	batch->lines = buf_span(&in->lines);
	in->lines_given = true;
	stats->in += batch->mark.records;
	if (!(batch->mark.flags & MARK_MORE))
		in->yielded = batch->mark.seq;
	return INLET_BATCH;
}

/* The outcome of a step that has something more to try. */
#define AGAIN ((enum inlet_event)(INLET_END + 1))

static enum inlet_event read_marked(struct inlet *in, const struct message *m, size_t ready,
                                    struct batch *batch)
{
	size_t missing = m->length - in->lines.len;

	if (missing && ready) {
		buf_room(&in->lines, missing);
		if (feed_read(&in->feed, &in->lines, missing < ready ? missing : ready) <= 0)
			end_input(in, true);
		if (in->lines.len < m->length)
			return AGAIN;
	} else if (missing) {
		in->wants_bytes = true;
		if (!in->feed.hung_up && !in->departures)
			return INLET_IDLE;
		if (!feed_ready(&in->feed))
			writer_died(in);
		return AGAIN;
	}

	struct span lines = buf_span(&in->lines);

	if (hash_of(lines, 0) != m->checksum) {
		if (!in->departures)
			die(STATUS_DATA, "the input does not match its marks: another program is "
			                 "writing to the same pipe, or reading from it");
		writer_died(in);
		return AGAIN;
	}
	batch->mark = m->mark;
	drop_message(in);
	in->lines_given = true;
	if (!follows_on(in, &batch->mark) ||
	    (in->options.held && parts_keep(&in->parts, in->home, lines, &batch->mark)))
		return AGAIN;
	return yield_marked(in, batch);
}

static enum inlet_event step_marked(struct inlet *in, size_t ready, struct batch *batch)
{
	const struct message *m = queue_at(&in->messages, 0);

	if (!m)
		return INLET_IDLE;
	if (m->kind == MESSAGE_MARK)
		return read_marked(in, m, ready, batch);
	if (m->kind == MESSAGE_HURRY)
		in->hurried = in->yielded;
	else if (m->kind == MESSAGE_END)
		in->has_marks = in->begun = false;
	else if (m->kind == MESSAGE_LEFT)
		writer_died(in);
	drop_message(in);
	return AGAIN;
}

static bool take_plain(struct inlet *in, struct batch *batch)
{
	if (!cutter_take(&in->cutter, &batch->lines))
		return false;
	batch->mark = (struct mark){ 0 };
	if (!in->options.counts_lines)
		batch->mark.records = (uint32_t)span_count(batch->lines, '\n');
	stats->in += batch->mark.records;
	return true;
}

static void end_file(struct inlet *in, bool damaged)
{
	bool is_pipe = in->feed.link.pipe >= 0;

	if (damaged) {
		cutter_abandon(&in->cutter, "the rest of the line could not be read");
		in->broken = true;
	} else if (link_has_bit(&in->feed.link, PIPE_HAS_MARKS | PIPE_HAS_WRITER)) {
		cutter_abandon(&in->cutter, "its writer died in the middle of the line");
		writer_died(in);
	} else if (is_pipe && stop_requested()) {
		cutter_abandon(&in->cutter, "a signal cut the line short");
	} else {
		cutter_finish(&in->cutter);
	}
	in->file_ended = true;
}

/* What lies in a pipe is lost unless it is read. A file can be read again. */
static bool stops_reading(struct inlet *in, size_t ready)
{
	bool is_file = S_ISREG(in->feed.link.identity.st_mode);

	if (!is_file && clock_now() < in->stop_by)
		return false;
	if (in->last_bytes == SIZE_MAX)
		in->last_bytes = in->feed.link.pipe >= 0 ? ready : 0;
	if (in->last_bytes && ready)
		return false;
	if (is_file)
		diag_warn("stopped before the end of '%s'", in->feed.name);
	else
		cutter_abandon(&in->cutter, "a signal cut the line short");
	end_input(in, is_file);
	return true;
}

static enum inlet_event read_plain(struct inlet *in, size_t ready, struct batch *batch)
{
	struct feed *f = &in->feed;
	struct buf *input = cutter_input(&in->cutter);

	/* A batch that a filter has made longer stays whole, and buffers are all of one size. */
	size_t most = f->link.met ? BATCH_SIZE + BATCH_SIZE / 4 : BATCH_SIZE;
	size_t len = input->len < most / 2 ? most - input->len : most;

	buf_room(input, len);
	len = ready < len ? ready : len;

	ssize_t n = feed_read(f, input, len < in->last_bytes ? len : in->last_bytes);

	if (n <= 0) {
		end_file(in, n < 0);
		return AGAIN;
	}
	if (in->last_bytes != SIZE_MAX)
		in->last_bytes -= (size_t)n;
	if (!take_plain(in, batch))
		return AGAIN;
	if (f->link.pipe >= 0 && !f->link.met) {
		stats->input.state = JOINT_FOREIGN;
		feed_pace(f, batch->lines.len, (size_t)n == ready);
	}
	return INLET_BATCH;
}

static enum inlet_event step_plain(struct inlet *in, size_t ready, struct batch *batch)
{
	struct feed *f = &in->feed;
	const struct message *m = queue_at(&in->messages, 0);

	if (m && m->kind == MESSAGE_GREETING) {
		cutter_finish(&in->cutter);
		if (take_plain(in, batch))
			return INLET_BATCH;
		begin(in, true, m->text.data);
		drop_message(in);
		return INLET_BEGIN;
	}
	if (m) {
		drop_message(in);
		return AGAIN;
	}
	if (link_connected(&f->link) && !f->link.met)
		return INLET_IDLE;

	/* A writer sets the bit before it greets, and waits for the pipe to be empty before both.
	 */
	if (ready && !link_connected(&f->link) && link_has_bit(&f->link, PIPE_HAS_MARKS)) {
		/* If its bytes were read, it would take them for delivered to a foreign reader. */
		if (link_is_claimed(&f->link))
			die(STATUS_USAGE, "the stage before this one cannot be met; run the whole "
			                  "pipeline in one network namespace");
		writer_died(in);
		return AGAIN;
	}
	if (!in->begun && (ready || (!in->ever_begun && clock_now() >= in->opened + SILENT_HEAD)))
		return begin(in, false, NULL);
	if (!ready && f->hung_up) {
		if (link_connected(&f->link))
			return INLET_IDLE; /* its last messages may be on their way */
		end_file(in, false);
		return AGAIN;
	}
	if (stop_requested() && stops_reading(in, ready))
		return AGAIN;
	in->wants_bytes = true;
	if (feed_resting(f) || !ready)
		return INLET_IDLE;
	return read_plain(in, ready, batch);
}

static enum inlet_event step(struct inlet *in, struct batch *batch)
{
	if (in->lines_given)
		buf_clear(&in->lines);
	in->lines_given = in->wants_bytes = false;
	if (parts_take(&in->parts, &in->lines, &batch->mark))
		return yield_marked(in, batch);
	if (in->file_ended && !in->ended) {
		if (take_plain(in, batch))
			return INLET_BATCH;
		in->file_ended = false;
		feed_advance(&in->feed);
		in->ended = in->feed.fd < 0;
	}
	if (in->ended)
		return in->ever_begun ? INLET_END : begin(in, false, NULL);

	/* In this order: bytes that were there before the socket fell silent have no marks. */
	size_t ready = feed_ready(&in->feed);

	if (!in->has_marks || !queue_count(&in->messages) || !ready || stop_requested())
		take_messages(in);
	return in->has_marks ? step_marked(in, ready, batch) : step_plain(in, ready, batch);
}

enum inlet_event inlet_next(struct inlet *in, struct batch *batch)
{
	enum inlet_event event;

	while ((event = step(in, batch)) == AGAIN)
		continue;
	in->idle = event == INLET_IDLE;
	return event;
}

void inlet_take_lines(struct inlet *in, struct buf *lines)
{
	if (in->lines_given)
		buf_swap(&in->lines, lines);
	else
		cutter_hand_over(&in->cutter, lines);
}

void inlet_watch_control(struct inlet *in, struct waiter *w)
{
	stop_watch(w);
	if (!in->ended)
		feed_watch(&in->feed, w, false);
}

void inlet_watch(struct inlet *in, struct waiter *w)
{
	stop_watch(w);
	if (in->ended)
		return;
	if (!in->idle)
		waiter_until(w, 0);
	feed_watch(&in->feed, w, in->wants_bytes);
	if (in->wants_bytes && !in->has_marks) {
		waiter_until(w, in->stop_by);
		waiter_until(w, in->ever_begun ? NEVER : in->opened + SILENT_HEAD);
	}
}

bool inlet_marked(const struct inlet *in)
{
	return in->marked;
}

const char *inlet_home(const struct inlet *in)
{
	return in->home;
}

void inlet_receipt(struct inlet *in, uint64_t seq)
{
	if (seq <= in->receipted)
		return;
	rejects_sync();
	inlet_tell(in, &(struct notice){ .kind = NOTICE_RECEIPT, .seq = seq });
}

uint64_t inlet_awaited(const struct inlet *in)
{
	return in->hurried > in->receipted ? in->hurried : 0;
}

bool inlet_ending(const struct inlet *in)
{
	return in->ended || in->writer_ending || feed_finite(&in->feed);
}

bool inlet_broken(const struct inlet *in)
{
	return in->broken;
}

bool inlet_head_left(const struct inlet *in)
{
	return in->marked && !in->begun;
}

void inlet_close(struct inlet *in)
{
	rejects_set_home(NULL);
	while (queue_count(&in->messages))
		drop_message(in);
	queue_free(&in->messages);
	feed_close(&in->feed);
	cutter_free(&in->cutter);
	parts_free(&in->parts);
	buf_free(&in->lines);
	map_free(&in->streams, NULL);
	io_close(&in->home_lock);
	free(in->home);
	free(in);
}
