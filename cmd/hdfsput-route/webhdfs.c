/* Needs: libcurl */
#include "webhdfs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "refusal.h"

/* A NameNode goes on sending writers to a dead DataNode for ten minutes. */
#define DATANODE_TRIES 3

/* HttpFS insists on the type, and a cluster that guards against CSRF on the other header. */
static const char *const headers[] = { "Content-Type: application/octet-stream",
	                               "X-XSRF-HEADER: penstock", NULL };

/* A call's dealings with one server. */
struct attempt {
	struct store *store;
	struct webhdfs_call *call;
	struct http *http;
	const char *base;
	struct credentials credentials;
	struct buf excluded; /* a query parameter that lists DataNodes */

	struct buf why;
	bool try_next;
	bool bad_path;
	bool unreachable; /* the DataNode was */
};

static void add_url(struct buf *url, struct attempt *a)
{
	struct span rest = span_of(a->call->path), part;

	buf_add_text(url, a->base);
	while (span_split(&rest, '/', &part)) {
		if (part.len)
			buf_add_byte(url, '/');
		/* Some gateways do not take %3D, and Hive's partitions are full of '='. */
		for (const char *sign; (sign = memchr(part.data, '=', part.len));) {
			http_add_escaped(url, span_between(part.data, sign));
			buf_add_byte(url, '=');
			part = span_between(sign + 1, span_end(part));
		}
		http_add_escaped(url, part);
	}
	buf_printf(url, "%s?op=%s%s%s", url->len == strlen(a->base) ? "/" : "", a->call->query,
	           buf_text(&a->excluded), buf_text(&a->credentials.query));
}

static bool is_redirect(struct http_reply *reply)
{
	return reply->status == 307 && reply->location.len;
}

static bool is_success(const struct http_reply *reply)
{
	return reply->status == 200 || reply->status == 201;
}

/* changes tells whether the request could have changed anything. */
static enum store_outcome no_answer(struct attempt *a, enum http_result result, bool changes)
{
	buf_add_text(&a->why, a->call->reply.error);
	if (result == HTTP_UNTRUSTED)
		buf_add_text(&a->why, "; check --tls-ca and --tls-cert, and name the server as its "
		                      "certificate does");
	/* These are what TLS looks like to plain HTTP, and the reverse. */
	if (strstr(a->call->reply.error, "HTTP/0.9") ||
	    strstr(a->call->reply.error, "wrong version number"))
		buf_add_text(
			&a->why,
			"; use swebhdfs:// for a port with TLS, and webhdfs:// for one without");
	return result == HTTP_UNANSWERED && changes ? STORE_IN_DOUBT : STORE_REFUSED;
}

static enum store_outcome ask_namenode(struct attempt *a)
{
	struct webhdfs_call *call = a->call;
	bool changes = !call->data && strcmp(call->method, "GET") != 0;
	enum http_result result;

	a->try_next = true;
	do {
		struct buf url = { 0 };

		credentials_free(&a->credentials);
		if (!login_prepare(&a->store->login, a->base, &a->credentials, &a->why))
			return STORE_REFUSED;
		add_url(&url, a);
		result = http_send(a->http,
		                   &(struct http_request){ .method = call->method,
		                                           .url = buf_text(&url),
		                                           .headers = headers,
		                                           .login = a->credentials.basic,
		                                           .negotiate = a->credentials.negotiate },
		                   &call->reply);
		buf_free(&url);
	} while (login_upgrade(&a->store->login, &a->credentials, &call->reply));

	if (result != HTTP_ANSWERED)
		return no_answer(a, result, changes);
	if (call->data ? is_redirect(&call->reply) : is_success(&call->reply)) {
		a->try_next = false;
		return STORE_DONE;
	}

	enum refusal refusal = refusal_explain(&call->reply, &a->why);

	a->bad_path = refusal == REFUSAL_BAD_PATH;
	a->try_next = refusal != REFUSAL_ABSENT && !a->bad_path;
	if (refusal == REFUSAL_ABSENT)
		return STORE_ABSENT;
	return refusal == REFUSAL_UNKNOWN && changes ? STORE_IN_DOUBT : STORE_REFUSED;
}

static enum store_outcome judge_datanode(struct attempt *a, enum http_result result)
{
	if (result != HTTP_ANSWERED) {
		enum store_outcome outcome = no_answer(a, result, true);

		if (result == HTTP_UNSENT)
			buf_add_text(&a->why, "; this host must reach every DataNode by its own "
			                      "name, or else write through HttpFS");
		return outcome;
	}
	if (is_success(&a->call->reply))
		return STORE_DONE;

	enum refusal refusal = refusal_explain(&a->call->reply, &a->why);

	a->bad_path = refusal == REFUSAL_BAD_PATH;
	return a->bad_path || refusal == REFUSAL_AT_ONCE ? STORE_REFUSED : STORE_IN_DOUBT;
}

/*
 * A redirect composes accents and replaces what is not UTF-8, which other operations do not. The
 * file would be made under a name by which it could be neither published nor deleted.
 */
static bool respells_path(const char *url, const char *path)
{
	char *sent_to = http_path(url);
	bool respelled = false;
	struct span rest = span_of(path), part;

	while (sent_to && span_split(&rest, '/', &part))
		for (size_t i = 0; i < part.len; i++)
			if (part.data[i] & 0x80) {
				respelled |= !memmem(sent_to, strlen(sent_to), part.data, part.len);
				break;
			}
	free(sent_to);
	return respelled;
}

/* The redirect is used byte for byte and never shown: it may hold a token. */
static enum store_outcome follow_redirect(struct attempt *a)
{
	struct http_request request = *a->call->data;
	char *url = xstrdup(buf_text(&a->call->reply.location));
	char *origin = http_origin(url), *home = http_origin(a->base), *host = http_host(url);
	enum store_outcome outcome = STORE_REFUSED;

	request.method = a->call->method;
	request.url = url;
	request.headers = headers;
	request.once = true;
	if (!origin || !home || !host) {
		buf_add_text(&a->why, "it redirects to something that is not a URL");
	} else if (!strncmp(home, "https:", 6) && strncmp(origin, "https:", 6) != 0) {
		buf_printf(&a->why, "it redirects to %s, which would send the data unencrypted",
		           origin);
	} else if ((a->bad_path = respells_path(url, a->call->path))) {
		buf_add_text(&a->why, "HDFS would change this name; write the destination in "
		                      "UTF-8, with composed accents (NFC)");
	} else {
		bool is_gateway = !strcmp(origin, home);

		/* No other server is given the login. */
		request.login = is_gateway ? a->credentials.basic : NULL;
		request.negotiate = is_gateway && a->credentials.negotiate;
		if (!is_gateway)
			buf_printf(&a->why, "DataNode %s: ", strstr(origin, "//") + 2);

		enum http_result result = http_send(a->http, &request, &a->call->reply);

		outcome = judge_datanode(a, result);
		a->unreachable = result == HTTP_UNSENT && !is_gateway;
		if (a->unreachable) {
			buf_add_text(&a->excluded, a->excluded.len ? "," : "&excludedatanodes=");
			http_add_escaped(&a->excluded, span_of(host));
		}
	}
	free(url);
	free(origin);
	free(home);
	free(host);
	return outcome;
}

static enum store_outcome try_server(struct attempt *a)
{
	enum store_outcome outcome = ask_namenode(a);

	for (int tries = 1; outcome == STORE_DONE && a->call->data; tries++) {
		a->why.len = 0;
		a->unreachable = false;
		outcome = follow_redirect(a);
		if (!a->unreachable || tries == DATANODE_TRIES)
			break;

		size_t said = a->why.len;

		/* If there is no other DataNode, the unreachable one is the news. */
		outcome = ask_namenode(a) == STORE_DONE ? STORE_DONE : STORE_REFUSED;
		a->why.len = said;
	}
	return outcome;
}

static void add_cause(struct buf *why, const char *base, const char *cause)
{
	const char *name = strstr(base, "//") + 2;

	if (strstr(buf_text(why), cause))
		cause = "likewise";
	buf_printf(why, "%s%.*s: %s", why->len ? "; and " : "", (int)strcspn(name, "/"), name,
	           cause);
}

static struct http *borrow_client(struct store *store)
{
	struct http *http = NULL;

	pthread_mutex_lock(&store->lock);
	queue_pop(&store->idle, &http);
	pthread_mutex_unlock(&store->lock);
	return http ?: http_open(&store->http_options);
}

static void return_client(struct store *store, struct http *http)
{
	pthread_mutex_lock(&store->lock);
	queue_push(&store->idle, &http);
	pthread_mutex_unlock(&store->lock);
}

enum store_outcome webhdfs_call(struct store *store, struct webhdfs_call *call,
                                struct store_error *error)
{
	if (store->aborted)
		return webhdfs_fail(call, STORE_REFUSED, error, "interrupted");

	struct http *http = borrow_client(store);
	size_t first = store->active, count = store->servers.count;
	enum store_outcome outcome = STORE_REFUSED;
	struct buf why = { 0 };
	bool doubt = false, bad_path = false, try_next = true;

	for (size_t i = 0; i < count && try_next && !(i && store->aborted); i++) {
		size_t server = (first + i) % count;
		struct attempt a = { store, call, http, store->servers.urls[server], .why = { 0 } };

		outcome = try_server(&a);
		doubt |= outcome == STORE_IN_DOUBT;
		bad_path = a.bad_path;
		try_next = a.try_next;
		if (!try_next) {
			store->active = server;
			why.len = 0;
		}
		add_cause(&why, a.base, buf_text(&a.why));
		credentials_free(&a.credentials);
		buf_free(&a.excluded);
		buf_free(&a.why);
	}
	return_client(store, http);
	if (outcome != STORE_DONE) {
		outcome = webhdfs_fail(call, doubt ? STORE_IN_DOUBT : outcome, error, "%s",
		                       buf_text(&why));
		error->bad_path = bad_path;
	}
	buf_free(&why);
	return outcome;
}

enum store_outcome webhdfs_fail(const struct webhdfs_call *call, enum store_outcome outcome,
                                struct store_error *error, const char *format, ...)
{
	/* A long path must leave room for the cause. */
	int len = snprintf(error->text, sizeof(error->text), "cannot %s '%.300s': ", call->action,
	                   call->path);
	va_list args;

	va_start(args, format);
	vsnprintf(error->text + len, sizeof(error->text) - len, format, args);
	va_end(args);
	error->bad_path = false;
	return outcome;
}
