/* Needs: libevent openssl */
#include "net/server.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/queue.h"
#include "base/stats.h"
#include "base/stop.h"
#include "flow/rejects.h"
#include "flow/source.h"
#include "net/peers.h"

#define MAX_SIZE_LIMIT (128 * MIB)
#define UNSETTLED_MAX (64 * MIB)
#define LAST_READS SECOND
#define LAST_PASSES 32 /* enough to empty a socket, however slow the machine */
#define LAST_WRITES (2 * SECOND)

struct answer {
	void (*call)(void *arg, size_t note, bool stored);
	void *arg;
	size_t note;
};

struct flight {
	uint64_t seq;
	int64_t sent;
	size_t bytes, answers;
};

struct server server;

static struct source *source;
static struct server_hooks transports[2];
static size_t transport_count;
static struct span peer_header, port_header;

/* The batch being filled. Only what is committed is ever sent. */
static struct buf lines;
static size_t committed_bytes;
static uint32_t records, committed_records;
static size_t batch_answers;

static struct queue flights, answers;
static size_t flight_bytes;

/* libevent cannot wait for a hang-up alone, so the waiter's descriptors go in an epoll of ours. */
static int nested = -1;
static struct event *nested_event;
static struct waiter waiter;
static bool woken;
static int64_t next_sweep;

void server_wake(void)
{
	woken = true;
}

static void on_nested(evutil_socket_t fd, short what, void *arg)
{
	(void)fd, (void)what, (void)arg;
	server_wake();
}

static void on_libevent_log(int severity, const char *message)
{
	if (severity >= EVENT_LOG_WARN)
		diag_warn("libevent: %s", message);
}

void server_open(const struct server_options *options)
{
	if (!options->max_size || options->max_size > MAX_SIZE_LIMIT)
		die_usage("--max-size must be from 1 to 128M");
	if (!options->max_connections)
		die_usage("--max-connections must be at least 1");
	if (options->peer_header)
		peer_header = record_header_name(options->peer_header);
	if (options->port_header)
		port_header = record_header_name(options->port_header);
	server.options = *options;
	source = source_open();
	source_begin(source, &(struct source_options){ 0 });
	server.tls = tls_server(&options->tls);
	flights = QUEUE_OF(struct flight);
	answers = QUEUE_OF(struct answer);
	event_set_log_callback(on_libevent_log);
	if (!(server.base = event_base_new()) || (nested = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    !(nested_event = event_new(server.base, nested, EV_READ | EV_PERSIST, on_nested, NULL)))
		die(STATUS_SYSTEM, "cannot start the event loop: %m");
	peers_open();
}

void server_add_hooks(const struct server_hooks *hooks)
{
	if (transport_count == COUNT_OF(transports))
		die(STATUS_BUG, "too many transports");
	transports[transport_count++] = *hooks;
}

static void name_sender(struct record *rec, const struct peer *from)
{
	if (peer_header.len)
		record_set(rec, peer_header, span_of(from->host));
	if (port_header.len)
		record_set(rec, port_header, span_of(from->port));
}

void server_add(struct record *rec, const struct peer *from)
{
	size_t start = lines.len;

	name_sender(rec, from);
	record_write(rec, &lines);
	if (lines.len - start <= RECORD_MAX) {
		records++;
		return;
	}
	lines.len = start;
	stats->in++;
	rejects_add(rec, "over 64 MiB with its headers");
}

void server_reject(struct span bytes, const struct peer *from, const char *reason)
{
	struct record rec = { 0 };

	record_init(&rec, bytes);
	name_sender(&rec, from);
	stats->in++;
	rejects_add(&rec, reason);
	record_free(&rec);
}

static void send_batch(void)
{
	struct flight flight = { .sent = clock_now(),
		                 .bytes = lines.len,
		                 .answers = batch_answers };

	flight.seq = source_send(source, &lines, &(struct mark){ .records = records });
	if (batch_answers)
		source_hurry(source);
	queue_push(&flights, &flight);
	flight_bytes += flight.bytes;
	committed_bytes = batch_answers = 0;
	committed_records = records = 0;
	source_pump(source);
}

void server_commit(void)
{
	stats->in += records - committed_records;
	stats->bytes_in += lines.len - committed_bytes;
	committed_records = records;
	committed_bytes = lines.len;
	if (lines.len >= BATCH_SIZE)
		send_batch();
	server_wake();
}

void server_rollback(void)
{
	records = committed_records;
	lines.len = committed_bytes;
}

void server_await(void (*answer)(void *arg, size_t note, bool stored), void *arg, size_t note)
{
	queue_push(&answers, &(struct answer){ answer, arg, note });
	batch_answers++;
	server_commit();
}

bool server_has_room(void)
{
	/* Senders that hear no answer take what the kernel holds for delivered. */
	return server.stopping ? !server_is_full() : source_has_room(source);
}

bool server_is_full(void)
{
	return flight_bytes >= UNSETTLED_MAX;
}

int64_t server_lag(void)
{
	const struct flight *oldest = queue_at(&flights, 0);

	return oldest ? clock_now() - oldest->sent : 0;
}

static void give_answers(size_t count, bool stored)
{
	for (struct answer a; count-- && queue_pop(&answers, &a);)
		a.call(a.arg, a.note, stored);
}

static void move_batches(void)
{
	const struct flight *oldest;

	source_pump(source);
	if ((lines.len || batch_answers) && source_has_room(source))
		send_batch();
	while ((oldest = queue_at(&flights, 0)) && oldest->seq <= source_settled(source)) {
		size_t count = oldest->answers;

		flight_bytes -= oldest->bytes;
		queue_pop(&flights, NULL);
		give_answers(count, true);
	}
	if (flight_bytes > UNSETTLED_MAX / 2)
		source_hurry(source);
	stats->stalled = !source_has_room(source);
}

static void nest(int op)
{
	for (size_t i = 0; i < waiter.count; i++) {
		struct epoll_event event = { 0 };

		for (size_t k = 0; k < waiter.count; k++)
			if (waiter.fds[k].fd == waiter.fds[i].fd)
				event.events |= (uint32_t)waiter.fds[k].events;
		/* epoll refuses a regular file, which is always ready. */
		if (epoll_ctl(nested, op, waiter.fds[i].fd, &event) && errno == EPERM &&
		    event.events)
			server_wake();
	}
}

static void wait_for_work(void)
{
	source_watch(source, &waiter);
	if (!server.stopping)
		stop_watch(&waiter);
	waiter_until(&waiter, next_sweep);

	int64_t delay = waiter.deadline - clock_now();

	woken = delay <= 0;
	nest(EPOLL_CTL_ADD);
	if (!woken)
		event_add(nested_event, &(struct timeval){ delay / SECOND, delay % SECOND * 1000 });
	do
		event_base_loop(server.base, EVLOOP_ONCE | (woken ? EVLOOP_NONBLOCK : 0));
	while (!woken && !server.stopping);
	nest(EPOLL_CTL_DEL);
	waiter.count = 0;
	waiter.timed = false;
}

/* True if there is more to do at once. */
static bool take_turn(void)
{
	bool busy = false;

	peers_shed();
	if (clock_now() >= next_sweep) {
		peers_sweep();
		next_sweep = clock_now() + SECOND / 2;
	}
	move_batches();
	woken = false;
	for (size_t i = 0; i < transport_count; i++)
		busy |= transports[i].turn();
	/* Sending or settling what they have just read may make room for more. */
	return busy || woken;
}

static bool poll_senders(void)
{
	event_base_get_max_events(server.base, EVENT_BASE_COUNT_ACTIVE, 1);
	event_base_loop(server.base, EVLOOP_ONCE | EVLOOP_NONBLOCK);
	return event_base_get_max_events(server.base, EVENT_BASE_COUNT_ACTIVE, 0) > 0;
}

static void read_what_has_arrived(void)
{
	int64_t deadline = clock_now() + LAST_READS;
	bool busy = true;

	for (int pass = 0; busy && !source_gone(source); pass++) {
		if (pass >= LAST_PASSES && clock_now() >= deadline)
			break;
		busy = poll_senders();
		busy |= take_turn();
	}
}

static void answer_the_rest(void)
{
	for (;;) {
		source_hurry(source);
		move_batches();
		if (source_gone(source) || (source_idle(source) && !lines.len && !batch_answers))
			break;
		source_hurry(source);
		next_sweep = clock_now() + SECOND;
		wait_for_work();
	}
	give_answers(queue_count(&answers), false);
	for (next_sweep = clock_now() + LAST_WRITES; peers_count() && clock_now() < next_sweep;) {
		source_pump(source);
		wait_for_work();
	}
}

void server_run(void)
{
	static const char *const why = "the receiver is stopping";

	if (diag_verbose)
		diag_note("listening");
	for (;;) {
		bool busy = take_turn();

		if (source_stopped(source))
			break;
		if (busy)
			poll_senders();
		else
			wait_for_work();
	}
	server.stopping = true;
	read_what_has_arrived();
	peers_stop_accepting();
	for (size_t i = 0; i < transport_count; i++)
		transports[i].finish();
	peers_drop_all(why);
	answer_the_rest();
	peers_drop_all(why);
}

int server_close(void)
{
	event_free(nested_event);
	event_base_free(server.base);
	close(nested);
	SSL_CTX_free(server.tls);
	waiter_free(&waiter);
	buf_free(&lines);
	queue_free(&flights);
	queue_free(&answers);
	return source_close(source);
}
