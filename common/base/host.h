/* This machine's names, each looked up once. The host name stands in for one that has no answer. */
#pragma once

const char *host_name(void);
const char *host_fqdn(void);

/* The address that the host name resolves to, IPv4 for choice. */
const char *host_address(void);
