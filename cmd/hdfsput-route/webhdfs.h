/* One WebHDFS operation: finding the active NameNode, logging in, and following it to a DataNode.
 */
#pragma once

#include <pthread.h>

#include "address.h"
#include "base/queue.h"
#include "login.h"

struct store {
	struct servers servers;
	_Atomic size_t active; /* the server that last did something */
	struct login login;
	char *create_query;

	struct http_options http_options;
	pthread_mutex_t lock;
	struct queue idle; /* of struct http *, under lock */

	_Atomic bool aborted;
};

struct webhdfs_call {
	const char *action; /* completes "cannot ..." */
	const char *method, *path;
	const char *query;               /* what follows "op=" */
	const struct http_request *data; /* its body is sent where the NameNode redirects */
	struct http_reply reply;         /* for the caller to free */
};

enum store_outcome webhdfs_call(struct store *store, struct webhdfs_call *call,
                                struct store_error *error);

/* Fills in error for a call that failed in the caller's judgement, and returns outcome. */
PRINTF_LIKE(4)
enum store_outcome webhdfs_fail(const struct webhdfs_call *call, enum store_outcome outcome,
                                struct store_error *error, const char *format, ...);
