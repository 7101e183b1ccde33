#include "base/host.h"

#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

static char name[NI_MAXHOST], fqdn[NI_MAXHOST], address[NI_MAXHOST];

const char *host_name(void)
{
	if (!*name)
		gethostname(name, sizeof(name) - 1);
	return name;
}

static void resolve(void)
{
	struct addrinfo hints = { .ai_flags = AI_CANONNAME, .ai_socktype = SOCK_STREAM };
	struct addrinfo *answers;

	if (*fqdn)
		return;
	snprintf(fqdn, sizeof(fqdn), "%s", host_name());
	snprintf(address, sizeof(address), "%s", host_name());
	if (getaddrinfo(name, NULL, &hints, &answers))
		return;

	const struct addrinfo *chosen = answers;

	while (chosen->ai_family != AF_INET && chosen->ai_next)
		chosen = chosen->ai_next;
	snprintf(fqdn, sizeof(fqdn), "%s", answers->ai_canonname);
	getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof(address), NULL, 0,
	            NI_NUMERICHOST);
	freeaddrinfo(answers);
}

const char *host_fqdn(void)
{
	resolve();
	return fqdn;
}

const char *host_address(void)
{
	resolve();
	return address;
}
