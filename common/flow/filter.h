/*
 * The loop of a filter. It owns the framing, the marks and receipts, flushing before it waits,
 * signals, the counts of in, out, dropped and rejected, the summary and the exit status.
 */
#pragma once

#include "base/cli.h"
#include "base/waiter.h"
#include "text/record.h"

enum verdict {
	RECORD_PASS,     /* write the record as it now is */
	RECORD_DROP,     /* count it as dropped */
	RECORD_CONSUMED, /* filter_emit, filter_reject or after_batch accounts for it */
};

struct filter {
	/* BUF_SLACK readable bytes follow the body as it arrives. */
	enum verdict (*each)(struct record *rec, void *arg);

	/* If set, called after the last record of each batch, and before its mark goes on. */
	void (*after_batch)(void *arg);

	void *arg;
	bool raw;          /* take every line as a bare body */
	bool sets_headers; /* write the field on every record, so that columns stay put */
};

#define FILTER_RAW(filter) CLI_FLAG(0, "raw", &(filter).raw, "take every line as a bare body")

/* Filters the files, or standard input, to standard output, and returns the exit status. */
int filter_run(const struct filter *filter, struct cli_list files);

/* The rest is for use inside the callbacks. */

/* Writes a record: one of any number made from the current one. */
void filter_emit(struct record *rec);

/* Writes text that is no record, adding the newline. */
void filter_emit_line(struct span line);

/* Keeps the record in the rejects. Returns RECORD_CONSUMED. */
PRINTF_LIKE(2) enum verdict filter_reject(struct record *rec, const char *reason, ...);

/* waiter_wait, with receipts flowing meanwhile. It may return early. */
void filter_wait(struct waiter *w);
