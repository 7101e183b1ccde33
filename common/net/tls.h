/* TLS settings, from PEM files. The protocol is TLS 1.2 or later. A bad file ends the process. */
#pragma once

#include <openssl/ssl.h>

struct tls_files {
	const char *cert; /* ours, followed by its chain */
	const char *key;  /* if it is not in the same file */
	const char *ca;   /* who must have signed the other side's certificate */
};

/* NULL without a certificate. With a CA, clients need certificates too. */
SSL_CTX *tls_server(const struct tls_files *files);

/* Without a CA, it trusts the system's. */
SSL_CTX *tls_client(const struct tls_files *files);

/* With a host, a client's session that checks the server's name; with NULL, a server's. */
SSL *tls_session(SSL_CTX *context, const char *host);

/* Empties OpenSSL's error queue, and returns its first cause or NULL. ssl may be NULL. */
const char *tls_error(const SSL *ssl);
