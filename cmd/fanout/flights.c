#include "flights.h"

#include "flow/rejects.h"

#define KEPT_LIMIT (16 * MIB)

struct flight {
	struct mark mark; /* seq is 0 for all but the last piece of one of the head's batches */
	struct branch *member; /* or NULL, if the required branches have it */
	uint64_t ticket;       /* its number there */
	struct buf copy;
};

void flights_init(struct flights *fl, struct fanout *f)
{
	*fl = (struct flights){ .fanout = f, .queue = QUEUE_OF(struct flight) };
}

static struct flight flight_of(const struct mark *mark, bool last)
{
	struct flight flight = { .mark = *mark };

	if (!last || (mark->flags & MARK_MORE))
		flight.mark.seq = 0;
	return flight;
}

/* Each gets even an empty batch, so that their numbers agree and each shows what kind it is. */
void flights_send_copies(struct flights *fl, const struct mark *mark)
{
	struct fanout *f = fl->fanout;
	struct flight flight = flight_of(mark, true);

	for (struct branch *b = f->branches; b < branches_end(f); b++) {
		if (b->role == BRANCH_REQUIRED) {
			branch_send(b, mark);
			flight.ticket = b->sent;
		}
	}
	queue_push(&fl->queue, &flight);
}

static bool is_usable(const struct branch *b)
{
	return b->role == BRANCH_MEMBER && b->out && !b->stalled;
}

/* The member to use now, or NULL. */
static struct branch *choose(struct flights *fl)
{
	struct fanout *f = fl->fanout;

	if (f->spread == SPREAD_FAILOVER)
		fl->turn = 0;
	for (size_t tried = 0; tried < f->count; tried++) {
		struct branch *b = &f->branches[fl->turn];

		fl->turn = fl->turn + 1 < f->count ? fl->turn + 1 : 0;
		if (is_usable(b))
			return b;
	}
	return NULL;
}

static void hand_over(struct flight *flight, struct branch *member)
{
	flight->member = member;
	member->records = flight->mark.records;
	buf_add(&member->lines, flight->copy.data, flight->copy.len);
	branch_send(member, &flight->mark);
	flight->ticket = member->sent;
}

static void launch(struct flights *fl, struct branch *member, struct flight flight)
{
	buf_add(&flight.copy, member->lines.data, member->lines.len);
	flight.mark.records = member->records;
	flight.member = member;
	branch_send(member, &flight.mark);
	flight.ticket = member->sent;
	fl->kept += flight.copy.cap + sizeof(flight);
	queue_push(&fl->queue, &flight);
}

void flights_send_to_group(struct flights *fl, struct span lines, const struct mark *mark)
{
	struct fanout *f = fl->fanout;
	struct branch *last = NULL;

	if (f->spread == SPREAD_FAILOVER || !lines.len) {
		last = choose(fl);
		buf_add_span(&last->lines, lines);
		last->records = mark->records;
	} else {
		for (struct span line; span_split(&lines, '\n', &line); last->records++) {
			last = choose(fl);
			buf_add(&last->lines, line.data, line.len + 1);
		}
	}
	for (struct branch *b = f->branches; b < branches_end(f); b++)
		if (b != last && b->role == BRANCH_MEMBER && b->records)
			launch(fl, b, flight_of(mark, false));
	launch(fl, last, flight_of(mark, true));
}

bool flights_has_room(const struct flights *fl)
{
	const struct fanout *f = fl->fanout;
	bool has_taker = f->spread == SPREAD_COPIES;

	for (const struct branch *b = f->branches; b < branches_end(f); b++) {
		if ((b->role == BRANCH_REQUIRED || is_usable(b)) && !outlet_has_room(b->out))
			return false;
		has_taker |= is_usable(b);
	}
	return has_taker && fl->kept < KEPT_LIMIT;
}

static void reassign(struct flights *fl)
{
	struct flight *flight;
	struct branch *other;

	for (size_t i = 0; (flight = queue_at(&fl->queue, i)); i++)
		if (!is_usable(flight->member) && flight->member->settled < flight->ticket &&
		    (other = choose(fl)))
			hand_over(flight, other);
}

/*
 * How far the required branches have all got, and what the head is to be told. One foreign reader
 * makes it no true receipt. A branch that has had no bytes, and so has not shown itself, has no
 * say.
 */
static uint64_t settled_by_all(const struct fanout *f, enum notice_kind *word)
{
	uint64_t settled = UINT64_MAX;

	*word = NOTICE_UNSEEN;
	for (const struct branch *b = f->branches; b < branches_end(f); b++) {
		if (b->role != BRANCH_REQUIRED)
			continue;
		if (b->settled < settled)
			settled = b->settled;
		if (b->word != NOTICE_UNSEEN && *word != NOTICE_TAKEN)
			*word = b->word;
	}
	return settled;
}

static void tell(struct inlet *in, enum notice_kind kind, uint64_t seq)
{
	if (!inlet_marked(in))
		return;
	rejects_sync();
	inlet_tell(in, &(struct notice){ .kind = kind, .seq = seq });
}

void flights_advance(struct flights *fl, struct inlet *in)
{
	enum notice_kind word;
	uint64_t settled = settled_by_all(fl->fanout, &word);
	struct flight *oldest;

	if (word == NOTICE_TAKEN && !fl->told_foreign && inlet_marked(in)) {
		fl->told_foreign = true;
		tell(in, NOTICE_TAKEN, 0);
	}
	if (fl->fanout->spread != SPREAD_COPIES)
		reassign(fl);
	while ((oldest = queue_at(&fl->queue, 0)) &&
	       oldest->ticket <= (oldest->member ? oldest->member->settled : settled)) {
		if (oldest->member) {
			fl->kept -= oldest->copy.cap + sizeof(*oldest);
			fl->foreign_piece |= oldest->member->word == NOTICE_TAKEN;
			word = fl->foreign_piece ? NOTICE_TAKEN : oldest->member->word;
		}
		if (oldest->mark.seq) {
			tell(in, word, oldest->mark.seq);
			fl->foreign_piece = false;
		}
		buf_free(&oldest->copy);
		queue_pop(&fl->queue, NULL);
	}
}

void flights_free(struct flights *fl)
{
	for (struct flight flight; queue_pop(&fl->queue, &flight);)
		buf_free(&flight.copy);
	queue_free(&fl->queue);
}
