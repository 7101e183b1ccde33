#include "store.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"
#include "text/json.h"
#include "webhdfs.h"

#define REPLICATION_LIMIT 32767 /* a Java short */
#define CHECKSUM_CHUNK 512

static bool parse_mode(const char *text, unsigned *mode)
{
	size_t len = strspn(text, "01234567");

	*mode = strtoul(text, NULL, 8);
	return len && len <= 4 && !text[len] && *mode <= 0777;
}

/* "022", or what it leaves, as in "u=rwx,g=rx,o=". */
static bool parse_umask(const char *text, unsigned *mask)
{
	struct span rest = span_of(text), clause;

	if (parse_mode(text, mask))
		return true;
	*mask = 0777;
	while (span_split(&rest, ',', &clause)) {
		const char *c = clause.data;
		unsigned who = 0, what = 0;

		for (; *c && strchr("ugoa", *c); c++)
			who |= *c == 'u' ? 0700 : *c == 'g' ? 0070 : *c == 'o' ? 0007 : 0777;
		if (*c++ != '=')
			return false;
		for (; *c && strchr("rwx", *c); c++)
			what |= *c == 'r' ? 0444 : *c == 'w' ? 0222 : 0111;
		if (c != span_end(clause))
			return false;
		*mask &= ~((who ?: 0777) & what);
	}
	return true;
}

static uint64_t site_number(struct site *site, const char *name)
{
	const char *text = site_get(site, "%s", name);
	uint64_t number = 0;

	if (text && !units_parse_size(text, &number))
		die(STATUS_DATA, "cannot use %s in '%s': '%s' is not a number", name, site->dir,
		    text);
	return number;
}

/* These are the client's to choose in Hadoop, so the site files give their defaults. */
static char *create_query(const struct store_options *o, struct site *site)
{
	const char *umask = site_get(site, "fs.permissions.umask-mode") ?: "022";
	uint64_t replication = o->replication ?: site_number(site, "dfs.replication");
	uint64_t block_size = o->block_size ?: site_number(site, "dfs.blocksize");
	struct buf query = { 0 };
	unsigned mode;

	if (o->permission && !parse_mode(o->permission, &mode))
		die_usage("--permission must be an octal mode, such as 640, not '%s'",
		          o->permission);
	if (!o->permission && !parse_umask(umask, &mode))
		die(STATUS_DATA,
		    "cannot use fs.permissions.umask-mode '%s' in '%s'; give --permission", umask,
		    site->dir);
	if (replication > REPLICATION_LIMIT)
		die_usage("--replication must be at most %d", REPLICATION_LIMIT);
	if (o->block_size % CHECKSUM_CHUNK || block_size > INT64_MAX)
		die_usage("--block-size must be a multiple of %d bytes", CHECKSUM_CHUNK);

	/* HttpFS overwrites, and makes files executable, unless it is told otherwise. */
	buf_printf(&query, "CREATE&overwrite=false&createflag=create,sync_block&permission=%o",
	           o->permission ? mode : 0666 & ~mode);
	if (replication)
		buf_printf(&query, "&replication=%" PRIu64, replication);
	if (block_size)
		buf_printf(&query, "&blocksize=%" PRIu64, block_size);
	buf_text(&query);
	return query.data;
}

static bool is_aborted(void *arg)
{
	struct store *store = arg;

	return store->aborted;
}

struct store *store_open(const char *address, const struct store_options *options)
{
	struct store *store = xalloc(sizeof(*store));
	struct site site;

	site_load(&site);
	address_resolve(address, &site, options->ca_file != NULL, &store->servers);
	if (!store->servers.from_site)
		site_free(&site);
	store->create_query = create_query(options, &site);
	site_free(&site);
	login_init(&store->login, options);
	store->http_options = (struct http_options){ .ca_file = options->ca_file,
		                                     .cert_file = options->cert_file,
		                                     .key_file = options->key_file,
		                                     .timeout = options->timeout,
		                                     .cancelled = is_aborted,
		                                     .arg = store };
	store->idle = QUEUE_OF(struct http *);
	pthread_mutex_init(&store->lock, NULL);
	return store;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	for (struct http *http; queue_pop(&store->idle, &http);)
		http_close(http);
	queue_free(&store->idle);
	pthread_mutex_destroy(&store->lock);
	login_free(&store->login);
	address_free(&store->servers);
	free(store->create_query);
	free(store);
}

void store_abort(struct store *store)
{
	store->aborted = true;
}

static struct span answer_at(struct webhdfs_call *call, const char *path)
{
	return json_get(json_parse(buf_span(&call->reply.body)), path);
}

static enum store_outcome misunderstood(const struct webhdfs_call *call, enum store_outcome outcome,
                                        struct store_error *error)
{
	return webhdfs_fail(
		call, outcome, error,
		"the answer is not that of WebHDFS; check the destination's port and path");
}

static bool parse_status(struct span status, struct store_file *file)
{
	int64_t length, id;

	if (!json_integer(json_member(status, "length"), &length) ||
	    !json_integer(json_member(status, "modificationTime"), &file->modified))
		return false;
	file->length = length;
	file->id = json_integer(json_member(status, "fileId"), &id) ? id : 0;
	file->is_directory = json_string_is(json_member(status, "type"), SPAN("DIRECTORY"));
	return true;
}

enum store_outcome store_stat(struct store *store, const char *path, struct store_file *file,
                              struct store_error *error)
{
	struct webhdfs_call call = { "look up", "GET", path, .query = "GETFILESTATUS" };
	enum store_outcome outcome = webhdfs_call(store, &call, error);

	if (outcome == STORE_DONE && !parse_status(answer_at(&call, ".FileStatus"), file))
		outcome = misunderstood(&call, STORE_REFUSED, error);
	http_reply_free(&call.reply);
	return outcome;
}

/* An upload that was cut short can be answered as a success, so only the length is believed. */
static enum store_outcome write_and_check(struct store *store, struct webhdfs_call *call,
                                          uint64_t length, struct store_file *file,
                                          struct store_error *error)
{
	enum store_outcome outcome = webhdfs_call(store, call, error);

	http_reply_free(&call->reply);
	if (outcome != STORE_DONE)
		return outcome;
	if (store_stat(store, call->path, file, error) != STORE_DONE)
		return STORE_IN_DOUBT;
	if (file->length != length)
		return webhdfs_fail(call, STORE_IN_DOUBT, error,
		                    "it has %" PRIu64 " bytes, not %" PRIu64, file->length, length);
	return STORE_DONE;
}

static enum store_outcome create(struct store *store, const char *path,
                                 const struct http_request *data, struct store_file *file,
                                 struct store_error *error)
{
	struct webhdfs_call call = { "write", "PUT", path, store->create_query, .data = data };

	return write_and_check(store, &call, data->file.length + data->body.len, file, error);
}

enum store_outcome store_upload(struct store *store, const char *path, int fd, uint64_t length,
                                struct store_file *file, struct store_error *error)
{
	return create(store, path, &(struct http_request){ .file = { fd, 0, length } }, file,
	              error);
}

enum store_outcome store_put(struct store *store, const char *path, struct span bytes,
                             struct store_file *file, struct store_error *error)
{
	return create(store, path, &(struct http_request){ .body = bytes }, file, error);
}

enum store_outcome store_append(struct store *store, const char *path, int fd, uint64_t offset,
                                uint64_t length, struct store_error *error)
{
	struct http_request data = { .file = { fd, offset, length } };
	struct webhdfs_call call = { "append to", "POST", path, "APPEND", .data = &data };
	struct store_file file = { 0 };

	return write_and_check(store, &call, offset + length, &file, error);
}

/* For the operations that answer true or false. */
static enum store_outcome decide(struct store *store, struct webhdfs_call *call,
                                 const char *if_false, struct store_error *error)
{
	enum store_outcome outcome = webhdfs_call(store, call, error);

	if (outcome == STORE_DONE) {
		enum json_type answer = json_type(answer_at(call, ".boolean"));

		if (answer == JSON_FALSE)
			outcome = webhdfs_fail(call, STORE_ABSENT, error, "%s", if_false);
		else if (answer != JSON_TRUE)
			outcome = misunderstood(call, STORE_IN_DOUBT, error);
	}
	http_reply_free(&call->reply);
	return outcome;
}

enum store_outcome store_rename(struct store *store, const char *from, const char *to,
                                struct store_error *error)
{
	struct buf query = { 0 };

	buf_add_text(&query, "RENAME&destination=");
	http_add_escaped(&query, span_of(to));

	struct webhdfs_call call = { "rename", "PUT", from, .query = buf_text(&query) };
	enum store_outcome outcome = decide(
		store, &call, "it is missing, or the new name is taken or has no directory", error);

	buf_free(&query);
	return outcome;
}

enum store_outcome store_confirm(struct store *store, const char *path,
                                 const struct store_file *file, struct store_error *error)
{
	char *query = xprintf("SETTIMES&modificationtime=%" PRId64, file->modified);
	struct webhdfs_call call = { "confirm", "PUT", path, .query = query };
	enum store_outcome outcome = webhdfs_call(store, &call, error);

	http_reply_free(&call.reply);
	free(query);
	return outcome;
}

enum store_outcome store_delete(struct store *store, const char *path, struct store_error *error)
{
	struct webhdfs_call call = { "delete", "DELETE", path, .query = "DELETE&recursive=false" };

	return decide(store, &call, "there is no such file", error);
}

enum store_outcome store_list(struct store *store, const char *path,
                              void (*each)(const char *name, const struct store_file *file,
                                           void *arg),
                              void *arg, struct store_error *error)
{
	struct webhdfs_call call = { "list", "GET", path, .query = "LISTSTATUS" };
	enum store_outcome outcome = webhdfs_call(store, &call, error);
	struct span list = answer_at(&call, ".FileStatuses.FileStatus"), status;
	struct json_items items = json_items(list);
	struct buf scratch = { 0 };
	struct store_file file;

	if (outcome == STORE_DONE && json_type(list) != JSON_ARRAY)
		outcome = misunderstood(&call, STORE_REFUSED, error);
	while (outcome == STORE_DONE && json_next(&items, NULL, &status)) {
		char *name = span_dup(json_text(json_member(status, "pathSuffix"), &scratch));

		if (!parse_status(status, &file))
			outcome = misunderstood(&call, STORE_REFUSED, error);
		else if (name[0]) /* a file lists itself, with no name */
			each(name, &file, arg);
		free(name);
	}
	buf_free(&scratch);
	http_reply_free(&call.reply);
	return outcome;
}
