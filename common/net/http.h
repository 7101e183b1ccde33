/*
 * Blocking HTTP and HTTPS requests, on libcurl. A client keeps its connections between
 * requests, and serves one thread at a time: for several requests at once, open one for each.
 * Redirects are never followed. A program that uses this needs libcurl.
 */
#pragma once

#include "base/buf.h"
#include "base/clock.h"

/* All are optional. The strings must outlive the client. */
struct http_options {
	const char *ca_file;              /* trusted in place of the system's authorities */
	const char *cert_file, *key_file; /* the client's own, in PEM */
	int64_t timeout;                  /* for a request that makes no progress; 0 means 60 s */

	/* Asked at least once a second, from the requesting thread. True abandons the request. */
	bool (*cancelled)(void *arg);
	void *arg;
};

struct http_request {
	const char *method; /* GET, PUT, POST or DELETE */
	const char *url;
	const char *const *headers; /* "Name: value", up to a NULL; or NULL */
	const char *login;          /* "USER:PASSWORD" for Basic authentication, or NULL */
	bool negotiate;             /* log in with this thread's Kerberos tickets (SPNEGO) */

	/* libcurl repeats a request whose reused connection dies unanswered. This forbids it. */
	bool once;

	/* The body of a PUT or POST: these bytes or, if file.length is not 0, that part of a file.
	 */
	struct span body;
	struct {
		int fd;
		uint64_t offset, length;
	} file;
};

enum http_result {
	HTTP_ANSWERED,   /* with any status */
	HTTP_UNSENT,     /* no connection was made, so the server did nothing */
	HTTP_UNTRUSTED,  /* likewise, because a certificate was refused or is unusable */
	HTTP_UNANSWERED, /* the server may have acted, or may yet */
};

#define HTTP_REPLY_LIMIT (256 * MIB)

/* It starts zeroed, and may be used again. */
struct http_reply {
	long status;
	bool negotiable;     /* a 401 offers SPNEGO */
	struct buf body;     /* a longer one than HTTP_REPLY_LIMIT counts as no answer */
	struct buf location; /* where a redirect points, as an absolute URL; or empty */
	char error[256];     /* why there is no answer; it never holds the URL's query */
};

struct http;

struct http *http_open(const struct http_options *options);
void http_close(struct http *http);

enum http_result http_send(struct http *http, const struct http_request *request,
                           struct http_reply *reply);
void http_reply_free(struct http_reply *reply);

/*
 * A URL's "SCHEME://HOST:PORT", its host and its decoded path, for the caller to free. NULL if it
 * is no URL.
 */
char *http_origin(const char *url);
char *http_host(const char *url);
char *http_path(const char *url);

/* Appends s, percent-encoded to be one path component or query value. */
void http_add_escaped(struct buf *url, struct span s);

/*
 * The first line that is not empty in a file that holds a password or a token, without a byte-order
 * mark or line ending, for the caller to free. NULL leaves the cause in errno: ENODATA if none.
 */
char *http_read_secret(const char *path);
