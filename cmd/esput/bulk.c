#include "bulk.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/stats.h"
#include "document.h"
#include "text/json.h"

/* Without this the answer is a third the size of the request. */
#define QUERY "?filter_path=error,items.*.status,items.*.error"

/* From the post of start until answered is set, all but parcel belongs to the worker's thread. */
struct worker {
	pthread_t thread;
	sem_t start;
	atomic_bool answered;
	struct parcel *parcel;

	struct http *http;
	size_t node;
	bool typed;
	struct buf url, secret;
	enum http_result result;
	struct http_reply reply;
};

static struct {
	struct bulk_options options;
	struct sender *sender;
	struct worker *workers;
	size_t count;
	int bell;
	atomic_bool closing;

	char *secret;
	bool typed; /* the server is Elasticsearch 6, whose documents need a type */
	struct buf scratch;
	uint64_t *repeats;
} bulk;

static void *work(void *arg)
{
	struct worker *w = arg;

	for (;;) {
		while (sem_wait(&w->start) < 0)
			continue;
		if (bulk.closing)
			return NULL;

		const char *headers[] = { "Content-Type: application/x-ndjson",
			                  bulk.options.api_key_file ? w->secret.data : NULL, NULL };
		struct http_request request = {
			.method = "POST",
			.url = w->url.data,
			.headers = headers,
			.login = bulk.options.user ? w->secret.data : NULL,
			.body = { w->parcel->data.data, w->parcel->data.len },
		};

		w->result = http_send(w->http, &request, &w->reply);
		w->answered = true;
		bell_ring(bulk.bell);
	}
}

static const char *secret_file(void)
{
	return bulk.options.user ? bulk.options.password_file : bulk.options.api_key_file;
}

static void send_parcel(struct parcel *p, void *arg)
{
	const struct bulk_options *o = &bulk.options;
	struct worker *w = bulk.workers;

	(void)arg;
	while (w->parcel)
		w++;
	w->parcel = p;
	w->typed = bulk.typed;
	w->url.len = w->secret.len = 0;
	/* Each action names its index, so the one in the path only makes way for the type. */
	buf_printf(&w->url, "%s%s/_bulk" QUERY, o->nodes.items[w->node],
	           w->typed ? "/any/_doc" : "");
	if (o->pipeline) {
		buf_add_text(&w->url, "&pipeline=");
		http_add_escaped(&w->url, span_of(o->pipeline));
	}
	if (o->user)
		buf_printf(&w->secret, "%s:%s", o->user, bulk.secret);
	else if (o->api_key_file)
		buf_printf(&w->secret, "Authorization: ApiKey %s", bulk.secret);
	buf_text(&w->url);
	buf_text(&w->secret);
	sem_post(&w->start);
}

/* "type: reason (cause)", for the caller to free. Some servers and proxies give a bare string. */
static char *describe(struct span error, long status)
{
	struct span cause = json_get(error, ".caused_by.reason");
	struct buf text = { 0 };

	buf_printf(&text, "status %ld", status);
	if (json_type(error) == JSON_STRING)
		buf_printf(&text, ", %.*s", SPAN_ARGS(json_text(error, &bulk.scratch)));
	if (json_type(error) == JSON_OBJECT) {
		buf_add_text(&text, ", ");
		buf_add_span(&text, json_text(json_member(error, "type"), &bulk.scratch));
		buf_add_text(&text, ": ");
		buf_add_span(&text, json_text(json_member(error, "reason"), &bulk.scratch));
	}
	if (json_type(cause) == JSON_STRING) {
		buf_add_text(&text, "; ");
		buf_add_span(&text, json_text(cause, &bulk.scratch));
	}
	buf_text(&text);
	return text.data;
}

static bool mentions(struct span text, const char *sign)
{
	return memmem(text.data, text.len, sign, strlen(sign));
}

/* Of the errors that get status 500, those of a node or a shard rather than of a document. */
static bool is_of_node(struct span type)
{
	static const char *const signs[] = {
		"node_",  "transport", "shard",  "engine",  "translog",  "closed",
		"i_o_",   "file_",     "lock_",  "timeout", "cancelled", "illegal_state",
		"memory", "cluster",   "master", "corrupt", "replica",
	};

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		if (mentions(type, signs[i]))
			return true;
	return !type.len;
}

/*
 * Whether a document that failed is worth sending again. The status alone does not tell: a full
 * cluster gives 400, and an ingest processor gives 500 for a document that it will never take.
 * A reason may go on to quote the document, so only its start is believed.
 */
static bool will_pass(const struct parcel_item *item, int64_t status, struct span error)
{
	struct span type = json_member(error, "type");
	struct span reason = json_text(json_member(error, "reason"), &bulk.scratch);

	if (status == 429 || status >= 500)
		return status != 500 || is_of_node(type);
	/* The first is how Elasticsearch 6 tells of a full disk. */
	if ((status == 403 && mentions(reason, "read-only / allow delete")) ||
	    span_starts(reason, SPAN("Validation Failed: 1: this action would add [")) ||
	    span_starts(reason, SPAN("pipeline with id [")))
		return true;

	bool of_index = status == 401 || status == 403 || status == 404 ||
	                mentions(type, "index_closed") || mentions(type, "invalid_index_name") ||
	                span_starts(reason, SPAN("no write index is defined"));

	/* An index that one record has chosen, or that a pipeline may have, must not stop the rest.
	 */
	return of_index && !bulk.options.pipeline && document_in_common_index(item->data);
}

/* A secret that is changed in its file takes over when the old one stops working. */
static void reread_secret(void)
{
	char *secret = secret_file() ? http_read_secret(secret_file()) : NULL;

	if (secret) {
		free(bulk.secret);
		bulk.secret = secret;
	}
}

/* An item is {"ACTION": {"status": N, "error": ...}}. Returns the status, or 0. */
static int64_t read_item(struct span item, struct span *action, struct span *outcome)
{
	struct json_items members = json_items(item);
	int64_t status;

	return json_next(&members, action, outcome) &&
	                       json_integer(json_member(*outcome, "status"), &status)
	               ? status
	               : 0;
}

static bool answers_all(struct span items, size_t count)
{
	struct span item, action, outcome;

	for (struct json_items each = json_items(items); json_next(&each, NULL, &item); count--)
		if (!count || !read_item(item, &action, &outcome))
			return false;
	return !count;
}

static void settle_items(struct parcel *p, struct span items, const char *node)
{
	struct json_items each = json_items(items);
	struct span item, action, outcome;
	char *trouble = NULL;
	bool refused = false;

	for (size_t i = 0; json_next(&each, NULL, &item); i++) {
		int64_t status = read_item(item, &action, &outcome);
		bool repeat = status == 409 && json_string_is(action, SPAN("create"));

		if (status / 100 == 2 || repeat) {
			*bulk.repeats += repeat;
			sender_delivered(&p->items[i]);
			continue;
		}

		struct span error = json_member(outcome, "error");
		char *why = describe(error, (long)status);

		refused |= status == 401 || status == 403;
		if (!will_pass(&p->items[i], status, error))
			sender_reject(&p->items[i], "%s", why);
		else if (!trouble)
			trouble = xstrdup(why);
		free(why);
	}
	if (refused)
		reread_secret();
	if (trouble)
		sender_failed(p, "%s did not take some documents: %s", node, trouble);
	else
		sender_done(p);
	free(trouble);
}

static void take_answer(struct worker *w, struct parcel *p)
{
	const char *node = bulk.options.nodes.items[w->node];
	long status = w->result == HTTP_ANSWERED ? w->reply.status : 0;
	struct span answer = status ? json_parse(buf_span(&w->reply.body)) : SPAN("");
	struct span items = json_member(answer, "items");

	if (status == 200 && answers_all(items, p->count)) {
		settle_items(p, items, node);
		return;
	}

	char *why = !status         ? xstrdup(w->reply.error)
	            : status == 200 ? xstrdup("its answer is not that of the bulk API")
	                            : describe(json_member(answer, "error"), status);

	if (status == 400 && !w->typed && strstr(why, "type is missing")) {
		bulk.typed = true;
		sender_requeue(p);
	} else if (status == 413) {
		if (p->count > 1 && p->data.len / 2 < bulk.sender->max_bytes)
			bulk.sender->max_bytes = p->data.len / 2;
		sender_refused(p, "status 413, larger than the server takes in one request");
	} else {
		/* Also when the server has been upgraded, and now refuses the type. */
		bulk.typed &= status / 100 != 4;
		if (status == 401 || status == 403)
			reread_secret();
		w->node = (w->node + 1) % bulk.options.nodes.count;
		sender_failed(p, "cannot send to %s: %s", node, why);
	}
	free(why);
}

static void pump(void *arg)
{
	(void)arg;
	bell_clear(bulk.bell);
	for (struct worker *w = bulk.workers; w < bulk.workers + bulk.count; w++) {
		if (!atomic_exchange(&w->answered, false))
			continue;
		take_answer(w, w->parcel);
		w->parcel = NULL;
	}
}

static void watch(struct waiter *w, void *arg)
{
	(void)arg;
	waiter_add(w, bulk.bell, POLLIN);
}

static bool is_closing(void *arg)
{
	(void)arg;
	return bulk.closing;
}

static void close_workers(void *arg)
{
	(void)arg;
	bulk.closing = true;
	for (struct worker *w = bulk.workers; w < bulk.workers + bulk.count; w++) {
		sem_post(&w->start);
		pthread_join(w->thread, NULL);
		http_close(w->http);
	}
}

void bulk_init(const struct bulk_options *options, struct sender *sender)
{
	bulk.options = *options;
	bulk.options.http.cancelled = is_closing;
	bulk.sender = sender;
	reread_secret();
	if (secret_file() && !bulk.secret)
		die(STATUS_NO_INPUT, "cannot read a secret from '%s': %m", secret_file());
	bulk.repeats = stats_counter("already there", false);
	bulk.bell = bell_open();
	bulk.count = sender->window;
	bulk.workers = xalloc(bulk.count * sizeof(*bulk.workers));
	for (size_t i = 0; i < bulk.count; i++) {
		struct worker *w = &bulk.workers[i];

		w->http = http_open(&bulk.options.http);
		w->node = i % options->nodes.count;
		sem_init(&w->start, 0, 0);
		if (pthread_create(&w->thread, NULL, work, w))
			die(STATUS_SYSTEM, "cannot start a thread");
	}
	sender->send = send_parcel;
	sender->pump = pump;
	sender->watch = watch;
	sender->close = close_workers;
}
