/*
 * The batches that await their receipt, and who has each. A batch is with all the required
 * branches, or with one member of a group; then a copy is kept, in case another has to take it.
 */
#pragma once

#include "base/queue.h"
#include "fanout.h"
#include "flow/inlet.h"

struct flights {
	struct fanout *fanout;
	struct queue queue;
	size_t kept; /* bytes in the copies */
	size_t turn; /* the member that is dealt to next */
	bool told_foreign;
	bool foreign_piece; /* a foreign member took a piece of the batch that is being settled */
};

void flights_init(struct flights *fl, struct fanout *f);

/* Sends what has been gathered in the required branches. */
void flights_send_copies(struct flights *fl, const struct mark *mark);

/* Sends the lines to the group. It needs flights_has_room. */
void flights_send_to_group(struct flights *fl, struct span lines, const struct mark *mark);

bool flights_has_room(const struct flights *fl);

/* Gives the batches of dead and stalled members to others, and sends up what is settled. */
void flights_advance(struct flights *fl, struct inlet *in);

void flights_free(struct flights *fl);
