/*
 * The loop of a sink that sends to a server. It reads the input, gathers records into parcels,
 * sends again what failed, gives receipts only for what the server has, and owns --give-up,
 * signals, the counts, the summary and the exit status. The program supplies an encoding and a
 * transport that does not block. One thread uses it.
 *
 * A parcel is sent when it is full, or as soon as input is idle and the transport has room. From
 * send until one of the calls that hand it back, it is out, and neither moves nor changes.
 */
#pragma once

#include "base/cli.h"
#include "base/retry.h"
#include "base/waiter.h"
#include "text/record.h"

/* Where a record stands in the input. */
struct place {
	/*
	 * Together they name the record. They are the same on every run that gets the same batch of
	 * the same stream, and otherwise never come twice.
	 */
	uint64_t batch;
	uint32_t index;

	int64_t arrival; /* when the first spool took it, or else the clock */
};

struct parcel_item {
	struct parcel *parcel;
	struct span data; /* what pack wrote for this record */

	/* The rest is private. */
	struct span line;
	bool settled;
};

struct parcel {
	struct buf data; /* that of all its items, end to end */
	struct parcel_item *items;
	size_t count; /* never 0 */
	bool alone;   /* see sender_refused */

	/* The transport's, while the parcel is out. */
	size_t user;
	int user_error;
};

struct sender {
	/*
	 * Appends the record to out, which is empty, as the server wants it and returns NULL; or
	 * returns why to reject it. A record that comes to no bytes is counted as dropped.
	 */
	const char *(*pack)(struct record *rec, const struct place *place, struct buf *out,
	                    void *arg);

	/* If set, whether send may be called now. It is asked only while a parcel is waiting. */
	bool (*ready)(void *arg);

	/* Starts sending the oldest parcel that is not out. It may hand it back at once. */
	void (*send)(struct parcel *p, void *arg);

	/* Called in every turn to do what can be done, and before every wait. */
	void (*pump)(void *arg);
	void (*watch)(struct waiter *w, void *arg);

	/* If set, called last, to let go of any parcels that are out without handing them back. */
	void (*close)(void *arg);

	void *arg;
	bool raw;        /* take every line as a bare body */
	int64_t give_up; /* start it as GIVE_UP_DEFAULT */

	/* These may change during the run. A record of over max_bytes gets a parcel to itself. */
	uint64_t max_records, max_bytes; /* in a parcel */
	uint64_t window;                 /* parcels out at once */
};

/* clang-format off */
#define SENDER_OPTIONS(sender) \
	CLI_DURATION(0, "give-up", &(sender).give_up, GIVE_UP_HELP), \
	CLI_FLAG(0, "raw", &(sender).raw, "take every line as a bare body")
/* clang-format on */

/* Meets the writer: call it right after the command line is read. No files is standard input. */
void sender_open(struct cli_list files);

/* Sends all the input, and returns the exit status. */
int sender_run(const struct sender *sender);

/* The rest is for use inside the callbacks. First, for servers that answer record by record: */

void sender_delivered(struct parcel_item *item);
PRINTF_LIKE(2) void sender_reject(struct parcel_item *item, const char *reason, ...);

/* Each of the next four hands a parcel back, and says what became of its other records. */

/* The server has them. */
void sender_done(struct parcel *p);

/* They are sent again after a back-off, during which no parcel is sent. The cause is reported. */
PRINTF_LIKE(2) void sender_failed(struct parcel *p, const char *cause, ...);

/* They are sent again as soon as the transport is ready: for one with its own back-off. */
void sender_requeue(struct parcel *p);

/*
 * The server will never take them together. They are sent again in halves, each alone, with no
 * other parcel out; a single record that is refused alone is rejected.
 */
void sender_refused(struct parcel *p, const char *reason);

/* Reports trouble that the transport deals with itself, without repeating it too often. */
PRINTF_LIKE(1) void sender_trouble(const char *cause, ...);
