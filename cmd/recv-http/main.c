/* recv-http: take records by HTTP, and answer 200 when they are safe. */
/* Needs: libevent libevent_openssl openssl zlib */
#include <ctype.h>
#include <errno.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/http.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/io.h"
#include "base/map.h"
#include "base/stats.h"
#include "body.h"

#define HEADERS_MAX (64 * KIB)
#define TOKEN_FILE_MAX (8 * KIB)
#define UNAUTHORIZED 401
#define LAG_LIMIT (5 * SECOND)

struct client {
	struct peer peer;
	struct bufferevent *socket;
	struct evhttp_connection
		*connection; /* NULL before it is adopted, and once it has closed */
	struct evbuffer_cb_entry *counter;
	struct event *lingering;         /* after libevent has let go of the socket */
	struct evhttp_request *awaiting; /* its receipt */
	size_t received;                 /* of the next request */
	bool replying, dropped;
};

static struct evhttp *http;
static struct map clients; /* by connection */
static enum body_format format;
static struct buf token, why;
static uint64_t *refused_busy;

static struct span key_of(struct evhttp_connection *const *connection)
{
	return (struct span){ (const char *)connection, sizeof(void *) };
}

static void release(struct client *c)
{
	if (c->connection || c->awaiting || c->lingering)
		return;
	peer_leave(&c->peer);
	free(c);
}

static void stop_lingering(struct client *c)
{
	int fd = event_get_fd(c->lingering);

	event_free(c->lingering);
	c->lingering = NULL;
	close(fd);
	release(c);
}

static void discard(evutil_socket_t fd, short what, void *arg)
{
	static char space[256 * KIB];
	struct client *c = arg;
	ssize_t got = recv(fd, space, sizeof(space), 0);

	(void)what;
	c->peer.heard = clock_now();
	if (!got || (got < 0 && errno != EAGAIN && errno != EINTR))
		stop_lingering(c);
}

/*
 * Closing on a sender that is still writing would reset the connection, and lose the refusal.
 * libevent's own lingering leaves out chunked bodies, and holds back the 413 until it has read a
 * body that a sender of "Expect: 100-continue" is waiting for leave to send.
 */
static void linger(struct client *c)
{
	int fd = fcntl(bufferevent_getfd(c->socket), F_DUPFD_CLOEXEC, 0);

	if (fd < 0)
		return;
	c->lingering = event_new(server.base, fd, EV_READ | EV_PERSIST, discard, c);
	if (!c->lingering || event_add(c->lingering, NULL))
		die(STATUS_SYSTEM, "out of memory");
	c->peer.midway = true;
}

static void on_close(struct evhttp_connection *connection, void *arg)
{
	struct client *c = arg;
	unsigned long tls_fault = server.tls ? bufferevent_get_openssl_error(c->socket) : 0;
	const char *cause = tls_fault ? ERR_reason_error_string(tls_fault) : NULL;

	if (cause && !SSL_is_init_finished(bufferevent_openssl_get_ssl(c->socket))) {
		peer_complain(&c->peer, "TLS handshake failed: %s", cause);
	} else if (c->received && !c->dropped && !c->awaiting) {
		peer_complain(&c->peer, "a request was left unfinished, is not HTTP, or is over "
		                        "--max-size");
		linger(c);
	}
	evbuffer_remove_cb_entry(bufferevent_get_input(c->socket), c->counter);
	map_remove(&clients, key_of(&connection));
	c->connection = NULL;
	peer_hold(&c->peer, 0);
	release(c);
}

static void drop(struct peer *peer, const char *cause)
{
	struct client *c = (struct client *)peer;
	bool again = c->dropped;

	if (c->lingering) {
		stop_lingering(c);
		return;
	}
	if (c->received && !again && !server.stopping)
		peer_complain(peer, "a request was left unfinished: %s", cause);
	c->dropped = true;
	if (c->connection && !c->awaiting && (again || !c->replying))
		evhttp_connection_free(c->connection);
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *info, void *arg)
{
	struct client *c = arg;

	(void)input;
	if (!info->n_added)
		return;
	c->received += info->n_added;
	c->peer.heard = clock_now();
	c->peer.midway = true;
	peer_hold(&c->peer, c->received);
}

/*
 * libevent 2.1 has no callback for a new connection. By the time this runs it has made one, and has
 * made it the argument of the socket's callbacks. That is not documented, so it is checked.
 */
static void adopt(evutil_socket_t unused, short what, void *arg)
{
	struct client *c = arg;
	struct bufferevent *socket = c->socket;
	void *connection;

	(void)unused, (void)what;
	bufferevent_getcb(socket, NULL, NULL, NULL, &connection);
	if ((c->connection = connection)) {
		if (evhttp_connection_get_bufferevent(c->connection) != socket)
			die(STATUS_BUG, "this version of libevent is not supported");
		address_host(evhttp_connection_get_addr(c->connection), c->peer.host);
		address_local_port(bufferevent_getfd(socket), c->peer.port);
		evhttp_connection_set_closecb(c->connection, on_close, c);
		c->counter = evbuffer_add_cb(bufferevent_get_input(socket), on_input, c);
		map_put(&clients, key_of(&c->connection))->value = c;
	}
	release(c);
	bufferevent_decref(socket);
}

static struct bufferevent *on_accept(struct event_base *base, void *arg)
{
	struct client *c = xalloc(sizeof(*c));

	(void)arg;
	if (server.tls)
		c->socket = bufferevent_openssl_socket_new(base, -1, tls_session(server.tls, NULL),
		                                           BUFFEREVENT_SSL_ACCEPTING,
		                                           BEV_OPT_CLOSE_ON_FREE);
	else
		c->socket = bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE);
	/* With no delay it runs in this pass of the loop, before the socket is first polled. */
	if (!c->socket || event_base_once(base, -1, EV_TIMEOUT, adopt, c, NULL))
		die(STATUS_SYSTEM, "out of memory");
	bufferevent_incref(c->socket);
	c->peer.drop = drop;
	c->peer.midway = server.tls;
	peer_join(&c->peer);
	return c->socket;
}

static void on_replied(struct evhttp_request *request, void *arg)
{
	struct client *c = arg;

	(void)request;
	c->replying = false;
	c->peer.midway = c->received;
}

static void add_header(struct evhttp_request *request, const char *name, const char *value)
{
	evhttp_add_header(evhttp_request_get_output_headers(request), name, value);
}

/* The cause, if there is one, is in why. */
static void reply(struct client *c, struct evhttp_request *request, int status)
{
	if (status != HTTP_OK && evhttp_request_get_command(request) != EVHTTP_REQ_HEAD)
		evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n",
		                    buf_text(&why));
	if (c->dropped || server.stopping)
		add_header(request, "Connection", "close");
	c->replying = c->peer.midway = true;
	c->peer.heard = clock_now();
	evhttp_request_set_on_complete_cb(request, on_replied, c);
	evhttp_send_reply(request, status, NULL, NULL);
}

static void answer(void *arg, size_t note, bool stored)
{
	struct client *c = arg;
	struct evhttp_request *request = c->awaiting;

	(void)note;
	c->awaiting = NULL;
	c->peer.waiting = false;
	if (c->connection && !stored) {
		/* It may or may not have been stored, so no status would be true. */
		evhttp_connection_free(c->connection);
		return;
	}
	if (c->connection) {
		reply(c, request, HTTP_OK);
	} else {
		evhttp_request_free(request);
		release(c);
	}
}

static bool is_authorized(const char *header)
{
	static const char scheme[] = "Bearer ";

	if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
		return false;
	header += strlen(scheme);
	header += strspn(header, " ");
	return strlen(header) == token.len && !CRYPTO_memcmp(header, token.data, token.len);
}

/* Returns 0, or a status with the cause in why. */
static int take_request(struct client *c, struct evhttp_request *request)
{
	struct evkeyvalq *headers = evhttp_request_get_input_headers(request);
	const struct body body = {
		.bytes = evhttp_request_get_input_buffer(request),
		.type = evhttp_find_header(headers, "Content-Type"),
		.encoding = evhttp_find_header(headers, "Content-Encoding"),
		.format = format,
	};

	if (token.len && !is_authorized(evhttp_find_header(headers, "Authorization"))) {
		add_header(request, "WWW-Authenticate", "Bearer");
		buf_add_text(&why, "the bearer token is missing or wrong");
		return UNAUTHORIZED;
	}
	if (!(evhttp_request_get_command(request) &
	      (EVHTTP_REQ_POST | EVHTTP_REQ_PUT | EVHTTP_REQ_GET))) {
		add_header(request, "Allow", "POST, PUT, GET");
		buf_add_text(&why, "send records with POST");
		return HTTP_BADMETHOD;
	}
	if (server.stopping || server_is_full() || server_lag() > LAG_LIMIT) {
		add_header(request, "Retry-After", "1");
		buf_add_text(&why, server.stopping ? "the receiver is stopping"
		                                   : "the next stage is full or is not keeping up");
		return HTTP_SERVUNAVAIL;
	}
	return body_take(&body, &c->peer, &why);
}

static void on_request(struct evhttp_request *request, void *arg)
{
	struct evhttp_connection *connection = evhttp_request_get_connection(request);
	struct client *c = map_get(&clients, key_of(&connection));

	(void)arg;
	c->received = evbuffer_get_length(bufferevent_get_input(c->socket));
	peer_hold(&c->peer, c->received);
	why.len = 0;

	int status = take_request(c, request);

	if (!status) {
		c->awaiting = request;
		c->peer.waiting = true;
		server_await(answer, c, 0);
		return;
	}
	if (status == HTTP_SERVUNAVAIL)
		++*refused_busy;
	else
		peer_complain(&c->peer, "refused with %d: %s", status, buf_text(&why));
	reply(c, request, status);
}

static void listen_on(int fd)
{
	if (!evhttp_bind_listener(http, server_listen(fd, NULL)))
		die(STATUS_SYSTEM, "out of memory");
}

static void read_token(const char *path)
{
	if (io_read_file(path, &token, TOKEN_FILE_MAX))
		die(STATUS_NO_INPUT, "cannot read the token in '%s': %m", path);
	if (span_starts(buf_span(&token), SPAN("\xef\xbb\xbf")))
		buf_drop(&token, 3);
	buf_drop(&token, strspn(buf_text(&token), " \t\r\n"));
	while (token.len && isspace((unsigned char)token.data[token.len - 1]))
		token.len--;
	if (!token.len || strcspn(buf_text(&token), " \t\r\n") != token.len)
		die(STATUS_DATA, "'%s' must hold one token, with no spaces in it", path);
}

static void start_http(void)
{
	if (!(http = evhttp_new(server.base)))
		die(STATUS_SYSTEM, "out of memory");
	evhttp_set_bevcb(http, on_accept, NULL);
	evhttp_set_gencb(http, on_request, NULL);
	evhttp_set_allowed_methods(http, UINT16_MAX);
	evhttp_set_max_headers_size(http, HEADERS_MAX);
	evhttp_set_max_body_size(http, (ev_ssize_t)server.options.max_size);
	evhttp_set_default_content_type(http, "text/plain; charset=utf-8");
}

int main(int argc, char **argv)
{
	static const char *const formats[] = { "auto", "events", "lines", NULL };
	struct server_options options = SERVER_DEFAULTS(64 * MIB);
	const char *format_name = "auto", *token_file = NULL;
	const struct cli_option table[] = {
		CLI_TEXT('f', "format", "FORMAT", &format_name,
		         "what a body holds: events, lines or auto (auto)"),
		CLI_TEXT(0, "token-file", "FILE", &token_file, "require the bearer token in FILE"),
		SERVER_OPTIONS(options, "the largest body, once inflated (64M)"),
		CLI_END,
	};
	const struct cli cli = {
		.name = "recv-http",
		.usage = "[OPTION]... [HOST:]PORT...",
		.purpose =
			"Receive lines or Flume's JSON events by HTTP, and answer 200 once stored.",
		.example = "recv-http 8080 | spool put /var/spool/app",
		.options = table,
	};
	struct cli_list addresses = cli_parse(argc, argv, &cli);

	format = (enum body_format)cli_choose("--format", format_name, formats);
	refused_busy = stats_counter("requests refused with 503", true);
	server_open(&options);
	if (token_file)
		read_token(token_file);
	start_http();
	server_bind(addresses, SOCK_STREAM, listen_on);
	server_run();
	evhttp_free(http);
	map_free(&clients, NULL);
	body_finish();
	buf_free(&token);
	buf_free(&why);
	return server_close();
}
