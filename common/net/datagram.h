/* A server's UDP sockets. Datagrams that the kernel had to drop are counted and reported. */
#pragma once

#include "net/stream.h"

typedef void datagram_fn(struct span datagram, const struct peer *from);

/* For a receiver that offers both transports. With neither flag it is TCP. */
struct transports {
	bool tcp, udp;
};

/* clang-format off */
#define TRANSPORT_OPTIONS(t) \
	CLI_FLAG('u', "udp", &(t).udp, "listen on UDP"), \
	CLI_FLAG('t', "tcp", &(t).tcp, "listen on TCP (unless --udp stands alone)")
/* clang-format on */

void transports_listen(struct transports t, struct cli_list addresses,
                       const struct stream_protocol *protocol, datagram_fn *fn);
