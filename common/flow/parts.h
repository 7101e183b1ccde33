/*
 * Holds the parts of a giant batch in an unnamed file until the last has come, so that a durable
 * stage never starts on a batch that it may not be able to finish. It starts as PARTS_INIT.
 */
#pragma once

#include "base/queue.h"
#include "flow/mark.h"

struct parts {
	int fd;
	struct queue held;
	uint64_t written, read;
	bool complete;
};

struct part {
	struct mark mark;
	size_t len;
};

#define PARTS_INIT ((struct parts){ .fd = -1, .held = QUEUE_OF(struct part) })

/* Keeps the batch if it is a part, in home or else in the user's state folder. */
bool parts_keep(struct parts *p, const char *home, struct span lines, const struct mark *mark);

/* Once the last part has been kept, replaces the contents of lines with each in turn. */
bool parts_take(struct parts *p, struct buf *lines, struct mark *mark);

/* Drops what is held. */
void parts_free(struct parts *p);
