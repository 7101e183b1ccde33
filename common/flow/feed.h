/* An inlet's files or standard input, one after the other, as bytes. It never blocks on a pipe. */
#pragma once

#include "base/cli.h"
#include "flow/link.h"
#include "flow/pace.h"

struct feed {
	int fd; /* or -1 after the last */
	const char *name;
	struct link link;
	bool hung_up; /* no more will be written to the pipe */

	/* The rest is private. */
	struct cli_list rest;
	struct archive *archive;
	bool only_files, unread;
	uint64_t total, finished; /* bytes, for the progress bar */
	struct pace pace;
	size_t gathered; /* since the pipe was last emptied */
	int64_t next_read;
};

/* Dies if one of the files cannot be read. */
void feed_open(struct feed *f, struct cli_list files);

/* Moves on to the next file. */
void feed_advance(struct feed *f);

/* How many bytes can be read at once, at least; sets hung_up first. */
size_t feed_ready(struct feed *f);

/* Appends up to len of them to out. Returns 0 at the end, and -1, with a message, on damage. */
ssize_t feed_read(struct feed *f, struct buf *out, size_t len);

/* Whether the input will end by itself. */
bool feed_finite(const struct feed *f);

/* Told of each read from a foreign pipe, the feed has the next one wait as pace.h says. */
void feed_pace(struct feed *f, size_t bytes, bool emptied);
bool feed_resting(struct feed *f);

void feed_watch(const struct feed *f, struct waiter *w, bool for_bytes);
void feed_close(struct feed *f);
