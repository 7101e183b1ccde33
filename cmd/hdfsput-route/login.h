/* Who a request comes from: a plain name, Kerberos, a delegation token or a gateway's password. */
#pragma once

#include "net/http.h"
#include "store.h"

struct login {
	const struct store_options *options;
	char *user;
	struct kerberos *kerberos;
	_Atomic bool negotiating;
};

/* Options that contradict each other, or name a file that cannot be read, end the process. */
void login_init(struct login *login, const struct store_options *options);
void login_free(struct login *login);

/* One request's share of a login. It starts zeroed. */
struct credentials {
	struct buf query; /* each parameter after an '&' */
	char *basic;
	bool negotiate;
};

/*
 * Secrets are read from their files each time, so that they can be replaced. False appends the
 * cause to why.
 */
bool login_prepare(struct login *login, const char *url, struct credentials *out, struct buf *why);
void credentials_free(struct credentials *c);

/* Whether the reply asks for Kerberos and the request is worth repeating with it. */
bool login_upgrade(struct login *login, const struct credentials *used,
                   const struct http_reply *reply);
