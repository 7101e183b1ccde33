/* Needs: libcurl */
#include "net/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"

#define CONNECT_LIMIT (15 * SECOND)
#define SECRET_LIMIT (64 * KIB)

struct http {
	CURL *curl;
	struct http_options options;
};

struct transfer {
	const struct http_options *options;
	const struct http_request *request;
	struct http_reply *reply;
	uint64_t length, position; /* of the request's body */
	curl_off_t moved;
	int64_t moved_at;
};

#define EXPLAIN(t, ...) snprintf((t)->reply->error, sizeof((t)->reply->error), __VA_ARGS__)

static void start_library(void)
{
	if (curl_global_init(CURL_GLOBAL_DEFAULT))
		die(STATUS_SYSTEM, "cannot start libcurl");
}

struct http *http_open(const struct http_options *options)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct http *http = xalloc(sizeof(*http));

	pthread_once(&once, start_library);
	http->options = *options;
	if (!http->options.timeout)
		http->options.timeout = MINUTE;
	if (!(http->curl = curl_easy_init()))
		die(STATUS_SYSTEM, "cannot start libcurl");
	return http;
}

void http_close(struct http *http)
{
	if (http)
		curl_easy_cleanup(http->curl);
	free(http);
}

static size_t give_body(char *to, size_t size, size_t count, void *arg)
{
	struct transfer *t = arg;
	const struct http_request *r = t->request;
	uint64_t left = t->length - t->position;
	ssize_t len = size * count < left ? size * count : left;

	if (!len)
		return 0;
	if (!r->file.length) {
		memcpy(to, r->body.data + t->position, len);
	} else if ((len = pread(r->file.fd, to, len, r->file.offset + t->position)) <= 0) {
		EXPLAIN(t, "cannot read the local file: %s",
		        len ? strerror(errno) : "it is cut short");
		return CURL_READFUNC_ABORT;
	}
	t->position += len;
	return len;
}

static int seek_body(void *arg, curl_off_t offset, int origin)
{
	struct transfer *t = arg;

	(void)origin; /* libcurl uses only SEEK_SET */
	t->position = offset;
	return CURL_SEEKFUNC_OK;
}

static size_t take_body(char *from, size_t size, size_t count, void *arg)
{
	struct transfer *t = arg;

	if (t->reply->body.len + size * count > HTTP_REPLY_LIMIT) {
		EXPLAIN(t, "the answer is too long");
		return 0;
	}
	buf_add(&t->reply->body, from, size * count);
	return size * count;
}

/* libcurl's own low-speed limit averages over several seconds, and takes whole ones. */
static int watch(void *arg, curl_off_t to_get, curl_off_t got, curl_off_t to_send, curl_off_t sent)
{
	struct transfer *t = arg;

	(void)to_get, (void)to_send;
	if (got + sent != t->moved) {
		t->moved = got + sent;
		t->moved_at = clock_now();
	}
	if (t->options->cancelled && t->options->cancelled(t->options->arg))
		EXPLAIN(t, "interrupted");
	else if (clock_now() - t->moved_at > t->options->timeout)
		EXPLAIN(t, "timed out");
	return t->reply->error[0] != '\0';
}

static void set_connection(CURL *curl, const struct http_options *o, const struct http_request *r)
{
	curl_easy_setopt(curl, CURLOPT_URL, r->url);
#if CURL_AT_LEAST_VERSION(7, 85, 0)
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
	curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_USERAGENT, "penstock/" VERSION);
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_LIMIT);
	curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)r->once);
	curl_easy_setopt(curl, CURLOPT_FORBID_REUSE, (long)r->once);
	curl_easy_setopt(curl, CURLOPT_SSLCERT, o->cert_file);
	curl_easy_setopt(curl, CURLOPT_SSLKEY, o->key_file);
	curl_easy_setopt(curl, CURLOPT_KEYPASSWD, ""); /* or OpenSSL would ask the terminal */
	if (o->ca_file) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, o->ca_file);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	if (r->login) {
		curl_easy_setopt(curl, CURLOPT_USERPWD, r->login);
	} else if (r->negotiate) {
		curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_NEGOTIATE);
		curl_easy_setopt(curl, CURLOPT_USERPWD, ":");
	}
}

static void set_transfer(CURL *curl, struct transfer *t)
{
	const char *method = t->request->method;

	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, t);
	curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch);
	curl_easy_setopt(curl, CURLOPT_XFERINFODATA, t);
	curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
	if (strcmp(method, "PUT") != 0 && strcmp(method, "POST") != 0)
		return;
	curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
	curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)t->length);
	curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_body);
	curl_easy_setopt(curl, CURLOPT_READDATA, t);
	curl_easy_setopt(curl, CURLOPT_SEEKFUNCTION, seek_body);
	curl_easy_setopt(curl, CURLOPT_SEEKDATA, t);
	curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, 128 * 1024L);
}

static struct curl_slist *add_header(struct curl_slist *headers, const char *header)
{
	if (!(headers = curl_slist_append(headers, header)))
		die(STATUS_SYSTEM, "out of memory");
	return headers;
}

static enum http_result judge_failure(CURL *curl, CURLcode code)
{
	long request_size = 0;

	curl_easy_getinfo(curl, CURLINFO_REQUEST_SIZE, &request_size);
	if (request_size)
		return HTTP_UNANSWERED;
	switch (code) {
	case CURLE_PEER_FAILED_VERIFICATION:
	case CURLE_SSL_CACERT_BADFILE:
	case CURLE_SSL_CERTPROBLEM:
		return HTTP_UNTRUSTED;
	default:
		return HTTP_UNSENT;
	}
}

static void read_answer(CURL *curl, struct http_reply *reply)
{
	const char *location = NULL;
	long offered = 0;

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &reply->status);
	curl_easy_getinfo(curl, CURLINFO_HTTPAUTH_AVAIL, &offered);
	reply->negotiable = reply->status == 401 && (offered & CURLAUTH_NEGOTIATE);
	curl_easy_getinfo(curl, CURLINFO_REDIRECT_URL, &location);
	if (location)
		buf_add_text(&reply->location, location);
}

enum http_result http_send(struct http *http, const struct http_request *request,
                           struct http_reply *reply)
{
	struct transfer t = { .options = &http->options,
		              .request = request,
		              .reply = reply,
		              .length = request->file.length ?: request->body.len,
		              .moved_at = clock_now() };
	/* Asking leave to send costs a round trip, which only a file is worth. */
	struct curl_slist *headers = request->file.length ? NULL : add_header(NULL, "Expect:");
	char detail[CURL_ERROR_SIZE] = "";
	enum http_result result = HTTP_ANSWERED;

	buf_clear(&reply->body);
	buf_clear(&reply->location);
	*reply = (struct http_reply){ .body = reply->body, .location = reply->location };
	for (const char *const *h = request->headers; h && *h; h++)
		headers = add_header(headers, *h);
	set_connection(http->curl, &http->options, request);
	set_transfer(http->curl, &t);
	curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(http->curl, CURLOPT_ERRORBUFFER, detail);

	CURLcode code = curl_easy_perform(http->curl);

	if (code == CURLE_OK) {
		read_answer(http->curl, reply);
	} else {
		result = judge_failure(http->curl, code);
		/* Without the time taken, the same trouble reads the same at each try. */
		char *took = strstr(detail, " after ");

		if (took && code == CURLE_COULDNT_CONNECT) {
			long cause = 0;

			curl_easy_getinfo(http->curl, CURLINFO_OS_ERRNO, &cause);
			snprintf(took, detail + sizeof(detail) - took, ": %s", strerror(cause));
		}
		if (!reply->error[0])
			EXPLAIN(&t, "%s", detail[0] ? detail : curl_easy_strerror(code));
	}
	curl_easy_reset(http->curl);
	curl_slist_free_all(headers);
	return result;
}

void http_reply_free(struct http_reply *reply)
{
	buf_free(&reply->body);
	buf_free(&reply->location);
}

static char *url_part(const char *url, CURLUPart which)
{
	CURLU *parsed = curl_url();
	char *part = NULL, *copy = NULL;

	if (parsed && !curl_url_set(parsed, CURLUPART_URL, url, 0) &&
	    !curl_url_get(parsed, which, &part, CURLU_DEFAULT_PORT | CURLU_URLDECODE))
		copy = xstrdup(part);
	curl_free(part);
	curl_url_cleanup(parsed);
	return copy;
}

char *http_host(const char *url)
{
	return url_part(url, CURLUPART_HOST);
}

char *http_path(const char *url)
{
	return url_part(url, CURLUPART_PATH);
}

char *http_origin(const char *url)
{
	char *scheme = url_part(url, CURLUPART_SCHEME), *host = http_host(url);
	char *port = url_part(url, CURLUPART_PORT);
	char *origin = scheme && host && port ? xprintf("%s://%s:%s", scheme, host, port) : NULL;

	free(scheme);
	free(host);
	free(port);
	return origin;
}

static bool is_unreserved(unsigned char byte)
{
	return byte && byte < 0x80 && (isalnum(byte) || strchr("-._~", byte));
}

void http_add_escaped(struct buf *url, struct span s)
{
	buf_add_percent(url, s, is_unreserved);
}

char *http_read_secret(const char *path)
{
	struct buf file = { 0 };
	char *secret = NULL;

	if (io_read_file(path, &file, SECRET_LIMIT) >= 0) {
		const char *text = buf_text(&file);

		if (span_starts(buf_span(&file), SPAN("\xEF\xBB\xBF")))
			text += 3;
		text += strspn(text, "\r\n");
		if (*text)
			secret = span_dup((struct span){ text, strcspn(text, "\r\n") });
		errno = ENODATA;
	}
	int cause = errno;

	buf_free(&file);
	errno = cause;
	return secret;
}
