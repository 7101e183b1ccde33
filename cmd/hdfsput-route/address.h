/* From a cluster's address, as store_split gives it, to the servers that speak for the cluster. */
#pragma once

#include "site.h"

#define ADDRESS_SERVER_LIMIT 16

struct servers {
	size_t count;
	char *urls[ADDRESS_SERVER_LIMIT]; /* such as "http://nn1:9870/webhdfs/v1" */
	bool from_site;                   /* the site files describe this cluster */
};

/*
 * prefer_tls chooses for a cluster that offers both HTTP and HTTPS. An address that leads nowhere
 * is a usage error.
 */
void address_resolve(const char *address, struct site *site, bool prefer_tls, struct servers *out);
void address_free(struct servers *servers);
