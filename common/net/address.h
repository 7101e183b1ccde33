/* Network addresses as people write them: HOST:PORT, [IPV6]:PORT, or PORT alone for loopback. */
#pragma once

#include <netdb.h>

#include "base/buf.h"

struct address {
	const char *text; /* as it was given */
	char host[256];   /* empty for loopback */
	char port[6];
};

/* Anything else is a usage error. text must outlast the result. */
struct address address_parse(const char *text);

/* Returns NULL and a list for freeaddrinfo, or else the cause. type is SOCK_STREAM or SOCK_DGRAM.
 */
const char *address_resolve(const struct address *a, int type, struct addrinfo **list);

/* The numeric host of a socket address. */
void address_host(const struct sockaddr *sa, char host[INET6_ADDRSTRLEN]);

/* The port that a socket is bound to. */
void address_local_port(int fd, char port[6]);
