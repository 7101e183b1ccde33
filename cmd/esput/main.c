/* esput: index records in Elasticsearch or OpenSearch. */
/* Needs: libcurl */
#include <unistd.h>

#include "bulk.h"
#include "document.h"

#define DEFAULT_INDEX "penstock-%Y.%m.%d"
#define CONNECTIONS_MAX 64

static struct document_options document;
static struct bulk_options bulk;

/* Messages quote URLs, so one that may hold a secret is refused, unquoted. */
static void add_node(struct span url, bool names_index)
{
	size_t scheme = span_starts(url, SPAN("https://")) ? 8 : 7;

	if (scheme == 7 && !span_starts(url, SPAN("http://")))
		die_usage("a URL starts with http:// or https://, as in http://localhost:9200");
	while (url.len > scheme && url.data[url.len - 1] == '/')
		url.len--;

	const char *slash = memrchr(url.data + scheme, '/', url.len - scheme);

	if (url.len == scheme || url.data[scheme] == '/')
		die_usage("a URL names no host");
	if (slash && names_index) {
		document.index = span_dup(span_between(slash + 1, span_end(url)));
		url = span_between(url.data, slash);
	}
	bulk.nodes.items = xrealloc(bulk.nodes.items, bulk.nodes.count + 1, sizeof(char *));
	bulk.nodes.items[bulk.nodes.count++] = span_dup(url);
}

static void set_nodes(const char *list)
{
	struct span rest = span_of(list);
	struct span url;

	if (strpbrk(list, "@?#"))
		die_usage("a URL holds no password and no query; see --user and --pipeline");
	while (span_split(&rest, ',', &url))
		add_node(url, !rest.len && !document.index);
	if (!bulk.nodes.count)
		die_usage("the URL is empty");
	if (!document.index)
		document.index = DEFAULT_INDEX;
}

static void check_options(const struct sender *sender)
{
	const char *files[] = { bulk.http.ca_file, bulk.http.cert_file, bulk.http.key_file };

	if (!bulk.user != !bulk.password_file)
		die_usage("--user and --password-file go together");
	if (bulk.user && bulk.api_key_file)
		die_usage("give either --user or --api-key-file");
	if (bulk.user && strchr(bulk.user, ':'))
		die_usage("--user takes a name alone; the password goes in --password-file");
	if (!sender->window || sender->window > CONNECTIONS_MAX)
		die_usage("--connections is from 1 to %d", CONNECTIONS_MAX);
	if (!sender->max_bytes || sender->max_bytes > RECORD_MAX)
		die_usage("--batch-size is from 1 to 64M");
	for (size_t i = 0; i < COUNT_OF(files); i++)
		if (files[i] && access(files[i], R_OK) < 0)
			die(STATUS_NO_INPUT, "cannot read '%s': %m", files[i]);
}

int main(int argc, char **argv)
{
	static struct sender sender = { .pack = document_pack,
		                        .give_up = GIVE_UP_DEFAULT,
		                        .max_records = UINT64_MAX,
		                        .max_bytes = 2 * MIB,
		                        .window = 4 };
	const char *zone = NULL;
	const struct cli_option options[] = {
		CLI_TEXT('i', "index", "NAME", &document.index,
		         "may hold %{header} and time escapes (" DEFAULT_INDEX ")"),
		CLI_TEXT(0, "tz", "ZONE", &zone, "for time escapes (the local one)"),
		CLI_FLAG(0, "annotate", &document.annotate,
		         "add @timestamp and headers to JSON bodies"),
		CLI_TEXT(0, "id", "HEADER", &document.id_header,
		         "the id of the document to replace"),
		CLI_TEXT(0, "pipeline", "NAME", &bulk.pipeline,
		         "an ingest pipeline of the server's"),
		CLI_TEXT('u', "user", "NAME", &bulk.user, "for basic authentication"),
		CLI_TEXT(0, "password-file", "FILE", &bulk.password_file, "that user's password"),
		CLI_TEXT(0, "api-key-file", "FILE", &bulk.api_key_file, "an encoded API key"),
		CLI_TEXT(0, "tls-ca", "FILE", &bulk.http.ca_file,
		         "authorities to trust (the system's)"),
		CLI_TEXT(0, "tls-cert", "FILE", &bulk.http.cert_file, "a client certificate"),
		CLI_TEXT(0, "tls-key", "FILE", &bulk.http.key_file, "its private key"),
		CLI_SIZE(0, "batch-size", &sender.max_bytes, "the most in one request (2M)"),
		CLI_NUMBER(0, "connections", &sender.window, "requests at once (4)"),
		CLI_DURATION(0, "timeout", &bulk.http.timeout,
		             "for a request with no progress (60s)"),
		SENDER_OPTIONS(sender),
		CLI_END,
	};
	const struct cli cli = {
		.name = "esput",
		.usage = "[OPTION]... URL[,URL]...[/INDEX] [FILE]...",
		.purpose = "Index records in Elasticsearch or OpenSearch, through the bulk API.",
		.example = "spool get /var/spool/app | esput -i 'logs-%{logType}-%Y.%m.%d' "
			   "http://es1:9200",
		.options = options,
	};
	struct cli_list operands = cli_parse(argc, argv, &cli);

	set_nodes(cli_shift(&operands, "URL"));
	check_options(&sender);
	if (zone)
		clock_set_zone(zone);
	document_init(&document);
	sender_open(operands);
	bulk_init(&bulk, &sender);
	return sender_run(&sender);
}
