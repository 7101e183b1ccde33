/* Needs: libevent openssl */
#include "net/datagram.h"

#include <linux/sock_diag.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/stats.h"

#define DATAGRAM_MAX 65536
#define DATAGRAMS_A_READ 64

struct port {
	struct event *readable;
	struct peer sender;
	uint32_t drops;
	struct port *next;
};

static datagram_fn *take;
static struct port *ports;
static char (*space)[DATAGRAM_MAX];
static uint64_t *dropped;
static bool paused;

static void on_readable(evutil_socket_t fd, short what, void *arg)
{
	struct port *port = arg;
	struct mmsghdr messages[DATAGRAMS_A_READ];
	struct iovec vectors[DATAGRAMS_A_READ];
	struct sockaddr_in6 senders[DATAGRAMS_A_READ];

	(void)what;
	if (server_is_full()) {
		event_del(port->readable);
		paused = true;
		return;
	}
	for (int i = 0; i < DATAGRAMS_A_READ; i++) {
		vectors[i] = (struct iovec){ space[i], DATAGRAM_MAX };
		messages[i].msg_hdr = (struct msghdr){ .msg_name = &senders[i],
			                               .msg_namelen = sizeof(senders[i]),
			                               .msg_iov = &vectors[i],
			                               .msg_iovlen = 1 };
	}
	int count = recvmmsg(fd, messages, DATAGRAMS_A_READ, 0, NULL);

	for (int i = 0; i < count; i++) {
		if (server.options.peer_header)
			address_host((struct sockaddr *)&senders[i], port->sender.host);
		take((struct span){ space[i], messages[i].msg_len }, &port->sender);
	}
	server_commit();
}

static void count_drops(void)
{
	static int64_t quiet_until;
	uint64_t before = *dropped;

	for (struct port *port = ports; port; port = port->next) {
		uint32_t info[SK_MEMINFO_VARS];
		socklen_t len = sizeof(info);

		if (!getsockopt(event_get_fd(port->readable), SOL_SOCKET, SO_MEMINFO, info, &len)) {
			*dropped += info[SK_MEMINFO_DROPS] - port->drops;
			port->drops = info[SK_MEMINFO_DROPS];
		}
	}
	if (*dropped > before && clock_now() >= quiet_until) {
		diag_warn("the kernel is dropping datagrams: %s",
		          paused ? "the next stage is not keeping up"
		                 : "raise net.core.rmem_max, or send by TCP");
		quiet_until = clock_now() + MINUTE;
	}
}

static bool take_turn(void)
{
	static int64_t next_count;

	if (clock_now() >= next_count) {
		count_drops();
		next_count = clock_now() + SECOND / 4;
	}
	if (paused && !server_is_full()) {
		for (struct port *port = ports; port; port = port->next)
			event_add(port->readable, NULL);
		paused = false;
	}
	return false;
}

static void finish(void)
{
	count_drops();
	while (ports) {
		struct port *port = ports;
		int fd = event_get_fd(port->readable);

		/* What is still queued is lost too. The bound is for a sender that never lets up.
		 */
		for (int i = 0; i < 100000 && recv(fd, NULL, 0, 0) >= 0; i++)
			++*dropped;
		ports = port->next;
		event_free(port->readable);
		close(fd);
		free(port);
	}
	free(space);
}

static void listen_on(int fd)
{
	struct port *port = xalloc(sizeof(*port));

	address_local_port(fd, port->sender.port);
	port->readable = event_new(server.base, fd, EV_READ | EV_PERSIST, on_readable, port);
	if (!port->readable || event_add(port->readable, NULL))
		die(STATUS_SYSTEM, "cannot watch a socket: %m");
	port->next = ports;
	ports = port;
}

void transports_listen(struct transports t, struct cli_list addresses,
                       const struct stream_protocol *protocol, datagram_fn *fn)
{
	if (t.udp && server.tls)
		die_usage("--udp cannot be used with TLS, as it would let in anyone, in the clear");
	if (t.tcp || !t.udp)
		stream_listen(addresses, protocol);
	if (!t.udp)
		return;
	take = fn;
	space = xalloc(DATAGRAMS_A_READ * sizeof(*space));
	dropped = stats_counter("datagrams dropped by the kernel", true);
	server_add_hooks(&(struct server_hooks){ take_turn, finish });
	server_bind(addresses, SOCK_DGRAM, listen_on);
}
