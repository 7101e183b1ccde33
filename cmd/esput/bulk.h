/* Bulk requests, each on a thread of its own, and what their answers mean for a parcel. */
#pragma once

#include "flow/sender.h"
#include "net/http.h"

struct bulk_options {
	struct cli_list nodes; /* URLs without a last slash */
	const char *pipeline;
	const char *user, *password_file, *api_key_file;
	struct http_options http;
};

/* Dies if a secret cannot be read. Fills in the sender's transport, for its window. */
void bulk_init(const struct bulk_options *options, struct sender *sender);
