#include "net/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>

#include "base/units.h"

struct address address_parse(const char *text)
{
	struct address a = { .text = text };
	const char *colon = strrchr(text, ':');
	struct span host = span_between(text, colon ? colon : text);
	uint64_t port;

	if (!units_parse_number(span_of(colon ? colon + 1 : text), &port) || !port || port > 65535)
		die_usage("'%s' is not [HOST:]PORT with a port from 1 to 65535", text);
	if (host.len > 2 && host.data[0] == '[' && colon[-1] == ']')
		host = span_between(text + 1, colon - 1);
	else if (memchr(host.data, ':', host.len))
		die_usage("'%s' is not [HOST:]PORT; an IPv6 address goes in brackets", text);
	if (colon && (!host.len || host.len >= sizeof(a.host)))
		die_usage("'%s' has no usable host before its colon", text);
	memcpy(a.host, host.data, host.len);
	snprintf(a.port, sizeof(a.port), "%hu", (unsigned short)port);
	return a;
}

const char *address_resolve(const struct address *a, int type, struct addrinfo **list)
{
	struct addrinfo hints = { .ai_socktype = type, .ai_flags = AI_NUMERICSERV };
	int error = getaddrinfo(*a->host ? a->host : NULL, a->port, &hints, list);

	if (!error)
		return NULL;
	return error == EAI_SYSTEM ? strerror(errno) : gai_strerror(error);
}

void address_host(const struct sockaddr *sa, char host[INET6_ADDRSTRLEN])
{
	const struct in6_addr *six = &((const struct sockaddr_in6 *)sa)->sin6_addr;

	if (sa->sa_family == AF_INET)
		inet_ntop(AF_INET, &((const struct sockaddr_in *)sa)->sin_addr, host,
		          INET6_ADDRSTRLEN);
	else if (IN6_IS_ADDR_V4MAPPED(six))
		inet_ntop(AF_INET, six->s6_addr + 12, host, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, six, host, INET6_ADDRSTRLEN);
}

void address_local_port(int fd, char port[6])
{
	struct sockaddr_storage local;
	socklen_t len = sizeof(local);

	if (getsockname(fd, (struct sockaddr *)&local, &len) ||
	    getnameinfo((struct sockaddr *)&local, len, NULL, 0, port, 6, NI_NUMERICSERV))
		*port = '\0';
}
