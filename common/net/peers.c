/* Needs: libevent openssl */
#include "net/peers.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/stats.h"

#define LISTENERS_MAX 256
#define SPARE_DESCRIPTORS (LISTENERS_MAX + 64)
#define HELD_MAX (256 * MIB)
#define STALL_LIMIT (30 * SECOND)
#define CROWDED_IDLE MINUTE
#define COMPLAINTS_A_MINUTE 20
#define DATAGRAM_BUFFER (16 << 20)
#define KEEPALIVE_SECONDS 300

static TAILQ_HEAD(, peer) peers = TAILQ_HEAD_INITIALIZER(peers);
static size_t count, held;
static struct evconnlistener *listeners[LISTENERS_MAX];
static bool owned[LISTENERS_MAX];
static size_t listener_count;
static bool crowded, closed;
static uint64_t *faults, *open_now;

void peers_open(void)
{
	struct rlimit files;
	rlim_t wanted = server.options.max_connections + SPARE_DESCRIPTORS;

	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
		/* Senders must not take the descriptors that the rejects and the reader need. */
		if (files.rlim_max < wanted)
			server.options.max_connections =
				files.rlim_max - (files.rlim_max > 64 ? 32 : files.rlim_max / 2);
	}
	faults = stats_counter("sender faults", true);
	open_now = stats_counter("connections open", false);
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

static int bind_to(const struct addrinfo *ai)
{
	int fd = socket(ai->ai_family, ai->ai_socktype | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -1;
	if (ai->ai_socktype == SOCK_STREAM) {
		/* Connections inherit these. */
		set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
		set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
		set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_SECONDS);
		set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	} else {
		set_option(fd, SOL_SOCKET, SO_RCVBUF, DATAGRAM_BUFFER);
	}
	if (!bind(fd, ai->ai_addr, ai->ai_addrlen))
		return fd;
	int cause = errno;

	close(fd);
	errno = cause;
	return -1;
}

static _Noreturn void cannot_listen(const struct address *a, int type)
{
	enum status status = errno == EACCES ? STATUS_DENIED : STATUS_AGAIN;

	die(status, "cannot listen on %s %s: %m", type == SOCK_STREAM ? "TCP" : "UDP", a->text);
}

static bool is_repeat(const struct addrinfo *list, const struct addrinfo *ai)
{
	for (; list != ai; list = list->ai_next)
		if (list->ai_addrlen == ai->ai_addrlen &&
		    !memcmp(list->ai_addr, ai->ai_addr, ai->ai_addrlen))
			return true;
	return false;
}

/* A name may have addresses that this machine lacks, as loopback does without IPv6. */
static bool bind_family(const struct address *a, const struct addrinfo *list, int family,
                        void (*use)(int fd))
{
	bool bound = false;

	for (const struct addrinfo *ai = list; ai; ai = ai->ai_next) {
		if (ai->ai_family != family || is_repeat(list, ai))
			continue;
		int fd = bind_to(ai);

		if (fd >= 0) {
			use(fd);
			bound = true;
		} else if (errno != EADDRNOTAVAIL && errno != EAFNOSUPPORT) {
			cannot_listen(a, ai->ai_socktype);
		}
	}
	return bound;
}

void server_bind(struct cli_list addresses, int type, void (*use)(int fd))
{
	do {
		struct address a = address_parse(cli_shift(&addresses, "[HOST:]PORT"));
		struct addrinfo *list;
		const char *cause = address_resolve(&a, type, &list);

		if (cause)
			die(STATUS_AGAIN, "cannot look up '%s': %s", a.host, cause);
		bool four = bind_family(&a, list, AF_INET, use);

		if (!bind_family(&a, list, AF_INET6, use) && !four)
			cannot_listen(&a, type);
		freeaddrinfo(list);
	} while (addresses.count);
}

static void set_accepting(bool on)
{
	for (size_t i = 0; i < listener_count; i++)
		(on ? evconnlistener_enable : evconnlistener_disable)(listeners[i]);
}

static void become_crowded(const char *cause)
{
	static int64_t quiet_until;

	if (clock_now() >= quiet_until) {
		diag_warn("new senders must wait, with %zu connections open: %s", count, cause);
		quiet_until = clock_now() + MINUTE;
	}
	crowded = true;
	set_accepting(false);
}

static void accept_again(void)
{
	if (crowded && !closed && count < server.options.max_connections) {
		crowded = false;
		set_accepting(true);
	}
}

static void accept_failed(struct evconnlistener *listener, void *arg)
{
	(void)listener, (void)arg;
	become_crowded(strerror(errno));
}

struct evconnlistener *server_listen(int fd, evconnlistener_cb accepted)
{
	if (listener_count == LISTENERS_MAX)
		die_usage("cannot listen on more than %d addresses", LISTENERS_MAX);
	struct evconnlistener *listener =
		evconnlistener_new(server.base, accepted, NULL,
	                           LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, SOMAXCONN, fd);

	if (!listener)
		die(STATUS_AGAIN, "cannot listen: %m");
	evconnlistener_set_error_cb(listener, accept_failed);
	owned[listener_count] = accepted;
	return listeners[listener_count++] = listener;
}

void peers_stop_accepting(void)
{
	closed = true;
	set_accepting(false);
	for (size_t i = 0; i < listener_count; i++) {
		/* This refuses new senders at once, whoever is to close the descriptor. */
		shutdown(evconnlistener_get_fd(listeners[i]), SHUT_RD);
		if (owned[i])
			evconnlistener_free(listeners[i]);
	}
	listener_count = 0;
}

void peer_join(struct peer *p)
{
	p->heard = clock_now();
	TAILQ_INSERT_TAIL(&peers, p, all);
	*open_now = ++count;
	if (count >= server.options.max_connections)
		become_crowded("that is the limit (--max-connections, ulimit -Hn)");
}

void peer_leave(struct peer *p)
{
	peer_hold(p, 0);
	TAILQ_REMOVE(&peers, p, all);
	*open_now = --count;
	accept_again();
}

size_t peers_count(void)
{
	return count;
}

void peer_hold(struct peer *p, size_t bytes)
{
	held += bytes - p->held;
	p->held = bytes;
	if (held > HELD_MAX)
		server_wake();
}

void peers_shed(void)
{
	while (held > HELD_MAX) {
		struct peer *p, *largest = TAILQ_FIRST(&peers);

		TAILQ_FOREACH(p, &peers, all)
			if (p->held > largest->held)
				largest = p;
		peer_hold(largest, 0);
		largest->drop(largest, "all senders' unfinished input is over 256 MiB");
	}
}

static const char *why_overdue(const struct peer *p, int64_t now)
{
	int64_t silence = p->waiting ? 0 : now - p->heard;

	if (p->midway && silence > STALL_LIMIT)
		return "it stalled for 30s";
	if (server.options.idle && silence > server.options.idle)
		return "it was silent for longer than --idle";
	if (crowded && silence > CROWDED_IDLE)
		return "it was silent for a minute while other senders had to wait";
	return NULL;
}

void peers_sweep(void)
{
	int64_t now = clock_now();

	for (struct peer *p = TAILQ_FIRST(&peers), *next; p; p = next) {
		const char *why = why_overdue(p, now);

		next = TAILQ_NEXT(p, all);
		if (why)
			p->drop(p, why);
	}
	accept_again();
}

void peers_drop_all(const char *why)
{
	for (struct peer *p = TAILQ_FIRST(&peers), *next; p; p = next) {
		next = TAILQ_NEXT(p, all);
		p->drop(p, why);
	}
}

void peer_complain(const struct peer *p, const char *format, ...)
{
	static int64_t minute_ends;
	static unsigned said;
	char text[512];
	va_list args;

	++*faults;
	if (clock_now() >= minute_ends) {
		minute_ends = clock_now() + MINUTE;
		said = 0;
	}
	if (said == COMPLAINTS_A_MINUTE)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	diag_warn("sender %s: %s%s", p->host, text,
	          ++said == COMPLAINTS_A_MINUTE ? "; more in this minute are only counted" : "");
}
