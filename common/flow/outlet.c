#include "flow/outlet.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/stats.h"
#include "base/stop.h"
#include "disk/file.h"
#include "disk/home.h"
#include "flow/link.h"
#include "flow/spout.h"

/* What a foreign reader may hold in memory, and lose if it is killed. */
#define TRAIL (4 * MIB)
#define FILE_SYNC_INTERVAL SECOND

/* How long after its start an outlet that has written nothing still expects a reader. */
#define UNSEEN_AFTER SECOND
#define LATE_READER 250
#define LATE_SINK (10 * SECOND)

/* A message, a batch's bytes, or both, waiting their turn. */
struct item {
	struct message message;
	bool has_message;
	char *home;
	struct buf bytes;
	size_t done;
};

/* A batch that has been written, and for which no receipt can be expected as yet. */
struct written {
	uint64_t seq, end;
	bool has_token;
};

struct outlet {
	int fd;
	struct link link;
	struct spout spout;
	struct stats_joint *joint;
	struct queue items, written, notices;
	int64_t opened;

	bool begun;   /* between outlet_begin and outlet_end */
	bool marking; /* the same, as far as the items have been written */
	char *home;
	uint64_t marks_from; /* the bytes written before the greeting */
	bool ending, hurried, gone, lost;

	bool ever_met;
	bool foreign;         /* this outlet's own reader */
	bool foreign_further; /* the last one down the line */

	/* Nothing tells a writer that its bytes were read, so it looks, less and less often. */
	int64_t look_delay;
	bool is_file;
	int64_t sync_due;
};

static void tell(struct outlet *out, enum notice_kind kind, uint64_t seq)
{
	queue_push(&out->notices, &(struct notice){ .kind = kind, .seq = seq });
}

struct outlet *outlet_open(int fd)
{
	static struct stats_joint unlisted;
	struct outlet *out = xalloc(sizeof(*out));

	stop_init();
	link_open(&out->link, fd, true);
	spout_open(&out->spout, fd, out->link.identity.st_mode);
	out->fd = fd;
	out->items = QUEUE_OF(struct item);
	out->written = QUEUE_OF(struct written);
	out->notices = QUEUE_OF(struct notice);
	out->opened = clock_now();
	out->sync_due = NEVER;
	out->foreign = out->link.pipe < 0;
	out->is_file = S_ISREG(out->link.identity.st_mode);
	link_set_bit(&out->link, PIPE_HAS_WRITER, true);
	if (link_has_bit(&out->link, PIPE_HAS_MARKS) && !io_unread(fd))
		link_set_bit(&out->link, PIPE_HAS_MARKS, false);
	out->joint = stats->output_count < STATS_JOINTS ? &stats->outputs[stats->output_count++]
	                                                : &unlisted;
	out->joint->pipe = out->foreign ? 0 : out->link.identity.st_ino;
	return out;
}

static void say(struct outlet *out, enum message_kind kind)
{
	struct message m = { .kind = kind };

	if (kind == MESSAGE_GREETING && out->home)
		m.text = span_of(out->home);
	link_send(&out->link, &m);
}

static void take_messages(struct outlet *out)
{
	for (struct message m; link_receive(&out->link, &m);) {
		if (m.kind == MESSAGE_MET) {
			out->ever_met = true;
			queue_free(&out->written);
		} else if (m.kind == MESSAGE_LEFT) {
			out->gone |= out->marking;
		} else if (m.kind == MESSAGE_NOTICE && m.mark.flags <= NOTICE_STOP) {
			struct notice n = { m.mark.flags, m.mark.seq, m.mark.stream, m.mark.to };

			out->foreign_further |= n.kind == NOTICE_TAKEN;
			queue_push(&out->notices, &n);
		}
	}
}

/* The reader must be able to tell the bytes that have marks from any before them. */
static bool greet(struct outlet *out, struct item *item)
{
	if (!out->foreign && io_unread(out->fd))
		return false;
	if (!out->foreign && (out->link.rival || !link_claim(&out->link)))
		die(STATUS_USAGE, "another program is writing to the same pipe; "
		                  "give each source a 'spool put' of its own");
	free(out->home);
	out->home = item->home;
	item->home = NULL;
	out->marking = true;
	out->marks_from = out->spout.written;
	link_set_bit(&out->link, PIPE_HAS_MARKS, !out->foreign);
	say(out, MESSAGE_GREETING);
	if (out->foreign)
		tell(out, NOTICE_TAKEN, 0);
	return true;
}

static bool announce(struct outlet *out, struct item *item)
{
	enum message_kind kind = item->message.kind;

	if (kind == MESSAGE_GREETING)
		return greet(out, item);
	if (kind == MESSAGE_MARK && !out->foreign) {
		item->message.length = item->bytes.len;
		item->message.checksum = item->message.mark.known_hash;
		if (!item->message.checksum)
			item->message.checksum = hash_of(buf_span(&item->bytes), 0);
	}
	link_send(&out->link, &item->message);
	out->hurried = kind == MESSAGE_HURRY;
	if (kind == MESSAGE_END) {
		out->marking = false;
		queue_free(&out->written);
		link_set_bit(&out->link, PIPE_HAS_MARKS, false);
	}
	return true;
}

static bool marks_are_waiting(const struct outlet *out)
{
	return link_connected(&out->link) && link_unsent(&out->link);
}

static bool write_item(struct outlet *out, struct item *item)
{
	const struct mark *mark = &item->message.mark;

	if (item->has_message && !announce(out, item))
		return false;
	item->has_message = false;
	if (marks_are_waiting(out))
		return false;
	if (item->bytes.len)
		item->done +=
			spout_write(&out->spout, span_skip(buf_span(&item->bytes), item->done),
		                    out->link.met || (out->is_file && !out->marking));
	if (item->done < item->bytes.len)
		return false;
	if (item->message.kind == MESSAGE_MARK && !out->link.met && !(mark->flags & MARK_MORE))
		queue_push(&out->written,
		           &(struct written){ mark->seq, out->spout.written,
		                              mark->stream || (mark->flags & MARK_RESENDABLE) });
	return true;
}

static void write_items(struct outlet *out)
{
	for (struct item *item; (item = queue_at(&out->items, 0)); queue_pop(&out->items, NULL)) {
		if (!out->gone && !write_item(out, item))
			break;
		out->lost |= item->done < item->bytes.len;
		out->look_delay = 0;
		item->bytes.len = item->done;
		spout_recycle(&out->spout, &item->bytes);
		free(item->home);
	}
	out->joint->blocked = queue_count(&out->items) != 0;
}

static bool is_unmet(const struct outlet *out)
{
	return out->marking && !out->foreign && !link_connected(&out->link);
}

/* A Penstock reader comes before it reads, so the pipe is looked at first and the socket second. */
static void judge_reader(struct outlet *out)
{
	bool was_read = is_unmet(out) && spout_taken(&out->spout) > out->marks_from;

	take_messages(out);
	if (!was_read || !is_unmet(out) || out->gone)
		return;
	out->foreign = true;
	link_set_bit(&out->link, PIPE_HAS_MARKS | PIPE_HAS_WRITER, false);
	link_close(&out->link);
	tell(out, NOTICE_TAKEN, 0);
}

/* How much of the output is beyond recall. */
static uint64_t safely_taken(struct outlet *out)
{
	uint64_t taken = spout_taken(&out->spout);

	if (!out->is_file) {
		bool finished = out->hurried && !out->gone && taken == out->spout.written;

		return finished ? taken : taken > TRAIL ? taken - TRAIL : 0;
	}
	if (out->sync_due == NEVER)
		out->sync_due = clock_now() + FILE_SYNC_INTERVAL;
	if (!out->hurried && clock_now() < out->sync_due)
		return 0;
	file_sync(out->fd, "the output");
	out->sync_due = NEVER;
	return taken;
}

static void settle_foreign(struct outlet *out)
{
	const struct written *w = queue_at(&out->written, 0);
	uint64_t safe = w && w->has_token ? safely_taken(out) : 0;
	uint64_t seq = 0;

	for (; w && (w->end <= safe || !w->has_token); w = queue_at(&out->written, 0)) {
		seq = w->seq;
		queue_pop(&out->written, NULL);
	}
	if (seq)
		tell(out, NOTICE_TAKEN, seq);
}

static bool all_is_unseen(const struct outlet *out)
{
	return is_unmet(out) && queue_count(&out->written) &&
	       out->spout.written == out->marks_from && !queue_count(&out->items);
}

static void settle_unseen(struct outlet *out)
{
	struct written last = { 0 };

	while (queue_pop(&out->written, &last))
		continue;
	tell(out, NOTICE_UNSEEN, last.seq);
	link_forget(&out->link);
	say(out, MESSAGE_GREETING);
	if (out->ending)
		say(out, MESSAGE_ENDING);
}

void outlet_pump(struct outlet *out)
{
	bool closed = out->link.pipe >= 0 && (poll_now(out->fd, 0) & POLLERR);

	judge_reader(out);
	out->gone |= closed;
	write_items(out);
	out->gone |= out->spout.broken;
	if (out->gone)
		write_items(out);
	if (out->foreign)
		settle_foreign(out);
	else if (all_is_unseen(out) && clock_now() >= out->opened + UNSEEN_AFTER)
		settle_unseen(out);
	out->joint->state = out->link.met ? (out->marking ? JOINT_RECEIPTS : JOINT_PLAIN)
	                    : out->foreign || (!out->marking && out->spout.written) ? JOINT_FOREIGN
	                                                                            : JOINT_UNMET;
}

void outlet_watch(struct outlet *out, struct waiter *w)
{
	const struct item *item = queue_at(&out->items, 0);
	bool greeting = item && item->has_message && item->message.kind == MESSAGE_GREETING;

	stop_watch(w);
	if (queue_count(&out->notices) || (out->spout.broken && !out->gone))
		waiter_until(w, 0);
	if (out->gone)
		return;
	link_watch(&out->link, w);
	if (item && !greeting && !marks_are_waiting(out))
		waiter_add(w, out->fd, POLLOUT);
	else
		waiter_add(w, out->link.pipe, 0);

	if (all_is_unseen(out)) {
		waiter_until(w, out->opened + UNSEEN_AFTER);
	} else if (greeting || (is_unmet(out) && out->spout.written > out->marks_from) ||
	           (out->foreign && queue_count(&out->written) && out->hurried)) {
		out->look_delay += out->look_delay < SECOND ? out->look_delay / 4 + 1 : 0;
		waiter_until(w, clock_now() + out->look_delay);
	} else if (out->foreign && queue_count(&out->written)) {
		const struct written *oldest = queue_at(&out->written, 0);

		if (!oldest->has_token || (out->is_file && out->sync_due == NEVER))
			waiter_until(w, 0);
		waiter_until(w, out->sync_due);
	}
}

static void enqueue(struct outlet *out, const struct item *item)
{
	queue_push(&out->items, item);
	write_items(out);
}

void outlet_begin(struct outlet *out, const char *home)
{
	out->begun = true;
	enqueue(out, &(struct item){ .message.kind = MESSAGE_GREETING,
	                             .has_message = true,
	                             .home = home ? xstrdup(home) : NULL });
}

void outlet_send(struct outlet *out, struct buf *lines, const struct mark *mark)
{
	struct item item = { .has_message = out->begun };

	if (out->begun)
		item.message = (struct message){ .kind = MESSAGE_MARK, .mark = *mark };
	else if (!lines->len)
		return;
	stats->bytes_out += lines->len;
	if (lines->len)
		buf_swap(lines, &item.bytes);
	enqueue(out, &item);
	if (!lines->data)
		*lines = spout_spare(&out->spout);
}

bool outlet_has_room(const struct outlet *out)
{
	return !queue_count(&out->items);
}

void outlet_hurry(struct outlet *out)
{
	if (out->begun)
		enqueue(out, &(struct item){ .message.kind = MESSAGE_HURRY, .has_message = true });
}

void outlet_ending(struct outlet *out)
{
	if (!out->ending)
		say(out, MESSAGE_ENDING);
	out->ending = true;
}

void outlet_end(struct outlet *out)
{
	if (out->begun)
		enqueue(out, &(struct item){ .message.kind = MESSAGE_END, .has_message = true });
	out->begun = false;
}

bool outlet_notice(struct outlet *out, struct notice *notice)
{
	return queue_pop(&out->notices, notice);
}

bool outlet_gone(const struct outlet *out)
{
	return out->gone;
}

bool outlet_foreign(const struct outlet *out)
{
	return out->foreign || out->foreign_further || (out->gone && !out->ever_met);
}

/* A sink learns where its state is only from the greeting, even if no record follows. */
static bool awaits_reader(const struct outlet *out)
{
	return out->home && !out->foreign && !out->ever_met && !out->spout.written;
}

bool outlet_close(struct outlet *out, bool clean)
{
	bool owed = clean && awaits_reader(out) && home_owed(out->home).files;
	int64_t patience = out->opened + (owed ? LATE_SINK : LATE_READER);
	struct waiter w = { 0 };

	for (outlet_pump(out); !out->gone; outlet_pump(out)) {
		bool lingering = clean && awaits_reader(out) && clock_now() < patience;

		if (!lingering && outlet_has_room(out) && !marks_are_waiting(out))
			break;
		queue_free(&out->notices);
		outlet_watch(out, &w);
		waiter_until(&w, lingering ? patience : NEVER);
		waiter_wait(&w);
	}
	owed &= !out->ever_met;
	if (owed)
		diag_warn("no sink came to publish the files that are staged in '%s'", out->home);

	bool whole = !out->lost && !owed;

	if (clean)
		link_set_bit(&out->link, PIPE_HAS_WRITER, false);
	link_close(&out->link);
	spout_close(&out->spout);
	waiter_free(&w);
	queue_free(&out->items);
	queue_free(&out->written);
	queue_free(&out->notices);
	free(out->home);
	free(out);
	return whole;
}
