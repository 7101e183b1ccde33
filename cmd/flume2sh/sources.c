/* Sources, apart from those that read files (files.c) and Kafka (kafka.c). */
#include <strings.h>

#include "agent.h"

#define TLS_TUNING "keystore* *clude-protocols *clude-cipher-suites "
#define BLANKS " \t\n\r\f"

static const char *command_of(struct part *source, struct scope *s)
{
	const char *command = conf_need(s, "command"), *shell = conf_text(s, "shell", NULL);
	struct list words = list_split(shell ? shell : command, BLANKS), quoted = { 0 };

	if (!words.count)
		return "false";
	if (shell && words.count == 1)
		conf_mistake(s, "shell", "the command is taken for a file's name; write '%s -c'",
		             shell);
	if (!shell && strpbrk(command, "|<>*'\";&`$"))
		conf_mistake(
			s, "command",
			"without 'shell = /bin/sh -c', quotes, pipes and globs are plain text");
	if (shell)
		list_add(&words, command);
	if (text_among(words.items[0], "-* *=*"))
		conf_error(s, "command", "'%s' is not a program", (const char *)words.items[0]);

	/* Through env, a word such as eval or exit is a program's name, as it is to Flume. */
	if (!text_among(words.items[0], "tail /usr/bin/tail /bin/tail"))
		list_add(&quoted, "env");
	LIST_EACH(const char, word, words)
		list_add(&quoted, shell_quote(word));
	if (text_among(command, "tail?-*") && !strchr(command, '|'))
		list_add(&source->pipeline.before, "# taildir(1) in the place of tail would miss "
		                                   "and repeat nothing at a restart.");
	return list_join(quoted, " ");
}

static void exec_source(struct part *source, struct scope *s)
{
	const char *command = command_of(source, s);
	long long pause = conf_number(s, "restartThrottle", 10000);

	if (conf_flag(s, "restart", false))
		command = text_of("while :; do %s; sleep %g; done", command,
		                  pause > 0 ? (double)pause / 1000 : 0);
	else
		command = text_of("guard %s", command);
	pipe_foreign_source(&source->pipeline, command);
	source_decode(source, "charset");
}

void source_decode(struct part *source, const char *key)
{
	const char *charset = conf_text(source->scope, key, "UTF-8");

	if (text_among(charset, "[Uu][Tt][Ff]8 [Uu][Tt][Ff]-8 US-ASCII"))
		return;
	if (!strncasecmp(charset, "UTF", 3) || !strncasecmp(charset, "Unicode", 7))
		conf_error(source->scope, key, "lines in %s cannot be told apart as bytes",
		           charset);
	pipe_filter(&source->pipeline, "via");
	pipe_text(&source->pipeline, "--bodies iconv -f %s -t UTF-8", shell_quote(charset));
	conf_change(source->scope, key, "text that is not %s stops the script; 'iconv -c' skips it",
	            charset);
}

/* A host whose name differs by one letter from a word elsewhere in the conf is likely a slip. */
static void check_host(struct scope *s, const char *key, const char *host)
{
	if (strlen(host) < 6 || !text_among(host, "*[a-z][a-z]*"))
		return;
	LIST_EACH(const struct setting, setting, conf_settings) {
		if (!text_among(setting->key, "*.hdfs.path *.hostname *.bootstrap.servers"))
			continue;
		LIST_EACH(const char, word, list_split(setting->value, ":/, "))
			if (text_distance(host, word) == 1 &&
			    strcspn(host, "0123456789") != strcspn(word, "0123456789"))
				conf_mistake(s, key,
				             "the host is '%s'; did you mean '%s', as on line %u?",
				             host, word, setting->line);
	}
}

const char *address_of(struct scope *s, const char *key, const char *host, const char *port)
{
	if (*port && !text_among(port, "[1-9] [1-9][0-9] [1-9][0-9][0-9] [1-9][0-9][0-9][0-9] "
	                               "[1-6][0-9][0-9][0-9][0-9]"))
		conf_error(s, key, "'%s' is not a port", port);
	return text_of(strchr(host, ':') && *host != '[' ? "[%s]:%s" : "%s:%s", host, port);
}

/* Ends the command of a receiver. With no default_host, host_key must be set. */
static void listen_on(struct part *source, const char *host_key, const char *default_host,
                      const char *port_key)
{
	struct scope *s = source->scope;
	const char *host =
		default_host ? conf_text(s, host_key, default_host) : conf_need(s, host_key);

	check_host(s, host_key, host);
	if (conf_flag(s, "ssl", false)) {
		const char *file = shell_state(s->name, ".pem");

		pipe_text(&source->pipeline, "--tls-cert %s", file);
		conf_change(s, "ssl", "export the keystore's certificate and key, as PEM, to %s",
		            file);
	}
	LIST_EACH(const char, port, list_split(conf_need(s, port_key), BLANKS))
		pipe_operand(&source->pipeline, address_of(s, port_key, host, port));
}

static void header_option(struct part *source, const char *option, const char *key)
{
	const char *name = conf_header(source->scope, key, NULL);

	pipe_option(&source->pipeline, option, name);
	headers_add(&source->headers, name);
}

/* Penstock's limit is far higher than Flume's default, so only a higher one is passed on. */
static void size_option(struct part *source, const char *key)
{
	long long size = conf_number(source->scope, key, 0);

	if (size > 128 * (long long)MIB)
		pipe_piece(&source->pipeline, "--max-size 128M");
	else if (size > (long long)MIB)
		pipe_text(&source->pipeline, "--max-size %lld", size);
}

static void netcat_source(struct part *source, struct scope *s)
{
	pipe_stage(&source->pipeline, "recv-line");
	if (!conf_flag(s, "ack-every-event", true))
		pipe_piece(&source->pipeline, "--no-ack");
	size_option(source, "max-line-length");
	listen_on(source, "bind", NULL, "port");
	source_decode(source, "encoding");
}

static void netcat_udp_source(struct part *source, struct scope *s)
{
	(void)s;
	pipe_stage(&source->pipeline, "recv-line --udp");
	header_option(source, "--peer-header", "remoteAddress");
	listen_on(source, "bind", NULL, "port");
}

static void syslog_options(struct part *source, struct scope *s, const char *command)
{
	struct list keep = { 0 };

	pipe_stage(&source->pipeline, command);
	source->headers.names = list_split(
		"priority Facility Severity version host timestamp flume.syslog.status", " ");
	LIST_EACH(const char, field, list_split(conf_text(s, "keepFields", ""), BLANKS)) {
		if (!strcasecmp(field, "true") || !strcasecmp(field, "all"))
			list_add(&keep, "all");
		else if (text_among(field, "priority version timestamp hostname"))
			list_add(&keep, field);
		else if (strcasecmp(field, "false") != 0 && strcasecmp(field, "none") != 0)
			conf_mistake(s, "keepFields", "Flume knows no field '%s'", field);
	}
	if (keep.count)
		pipe_option(&source->pipeline, "--keep", list_join(keep, ","));
	size_option(source, "eventSize");
	header_option(source, "--peer-header", "clientIPHeader");

	static const char *const lacking[] = { "clientHostnameHeader", "format.regex" };

	for (size_t i = 0; i < COUNT_OF(lacking); i++)
		if (conf_text(s, lacking[i], NULL))
			conf_error(s, lacking[i], "recv-syslog has no counterpart of %s",
			           lacking[i]);
	if (conf_has(s, "bind")) {
		conf_ignore(s, "bind");
		conf_mistake(s, "bind", "Flume ignores 'bind' here; did you mean 'host'?");
	}
}

static void syslog_tcp_source(struct part *source, struct scope *s)
{
	syslog_options(source, s, "recv-syslog");
	listen_on(source, "host", "0.0.0.0", "port");
}

static void syslog_udp_source(struct part *source, struct scope *s)
{
	syslog_options(source, s, "recv-syslog --udp");
	listen_on(source, "host", "0.0.0.0", "port");
}

static void syslog_multiport_source(struct part *source, struct scope *s)
{
	syslog_options(source, s, "recv-syslog");
	header_option(source, "--port-header", "portHeader");
	listen_on(source, "host", "0.0.0.0", "ports");
	source_decode(source, "charset.default");
	LIST_EACH(const char, port, conf_under(s, "charset.port."))
		conf_error(s, text_of("charset.port.%s", port), "give each charset its own source");
}

static void http_source(struct part *source, struct scope *s)
{
	const char *handler = conf_text(s, "handler", NULL);
	bool stock = !handler || type_is(handler, NULL, "JSONHandler");

	pipe_stage(&source->pipeline,
	           stock ? "recv-http --format events" : "recv-http --format lines");
	listen_on(source, "bind", "0.0.0.0", "port");
	source->headers.any = true;
	if (!stock)
		map_or_gap(source, s, "handler", handler,
		           text_of("Penstock has no counterpart of the handler %s", handler));
}

static void avro_source(struct part *source, struct scope *s)
{
	pipe_stage(&source->pipeline, "recv-avro");
	listen_on(source, "bind", NULL, "port");
	source->headers.any = true;
	if (conf_flag(s, "ipFilter", false))
		conf_error(s, "ipFilter",
		           "recv-avro filters no addresses; move the rules to a firewall");
}

static const struct type types[] = {
	{ "exec", "ExecSource", exec_source, "batchSize batchTimeout logStdErr" },
	{ "taildir", "TaildirSource", taildir_source,
	  "batchSize maxBatchCount idleTimeout writePosInterval cachePatternMatching "
	  "backoffSleepIncrement maxBackoffSleep" },
	{ "spooldir", "SpoolDirectorySource", spooldir_source,
	  "batchSize pollDelay maxBackoff trackerDir consumeOrder decodeErrorPolicy "
	  "bufferMaxLines bufferMaxLineLength deserializer.maxLineLength" },
	{ "netcat", "NetcatSource", netcat_source, "" },
	{ "netcatudp", "NetcatUdpSource", netcat_udp_source, "" },
	{ "syslogtcp", "SyslogTcpSource", syslog_tcp_source, TLS_TUNING "format.*" },
	{ "syslogudp", "SyslogUDPSource", syslog_udp_source, "format.*" },
	{ "multiport_syslogtcp", "MultiportSyslogTCPSource", syslog_multiport_source,
	  TLS_TUNING "batchSize readBufferBytes numProcessors charset.port.*" },
	{ "http", "HTTPSource", http_source,
	  TLS_TUNING "handler.* QueuedThreadPool.* HttpConfiguration.* ServerConnector.* "
	             "SslContextFactory.* excludeProtocols" },
	{ "avro", "AvroSource", avro_source, TLS_TUNING "threads compression-type ipFilterRules" },
	{ NULL, "KafkaSource", kafka_source,
	  "batchSize batchDurationMillis backoffSleepIncrement maxBackoffSleep "
	  "migrateZookeeperOffsets" },
	{ 0 },
};

/* The work that a patched source does beyond the stock one shows only in keys that Flume lacks. */
static void add_patch(struct part *source)
{
	struct scope *s = source->scope;
	const char *command = map_find(s->name), *key = leftovers_foreign_key(s);

	if (key)
		map_or_gap(
			source, s, key, s->name,
			text_of("stock Flume ignores '%s', so the source may be patched to do more",
		                key));
	else if (command)
		map_add_stage(source, command);
}

static void read_source(struct scope *s)
{
	struct part *source = pool_alloc(sizeof(*source));
	struct list names = conf_names(s, "channels");
	const char *type = type_of(s);

	source->scope = s;
	LIST_EACH(const char, name, names) {
		struct channel *channel = channel_named(s, "channels", name);

		if (channel)
			list_add(&source->channels, channel);
	}
	if (type && !source->channels.count)
		conf_report(LEVEL_DROPPED, s, "channels",
		            "left out, as in Flume: it has no channel");
	report_mistakes_only = !type || !source->channels.count;
	if (type && type_convert(types, type, source, s))
		add_patch(source);
	interceptors_convert(source);
	if (report_mistakes_only) {
		conf_ignore(s, "selector.*");
		report_mistakes_only = false;
		return;
	}
	list_add(&agent.sources, source);
	selector_read(source);
	LIST_EACH(struct channel, channel, source->channels) {
		list_add(&channel->sources, source);
		channel_check_batch(channel, s);
		if (channel->strips_headers)
			continue;
		channel->headers.any |= source->headers.any;
		LIST_EACH(const char, name, source->headers.names)
			headers_add(&channel->headers, name);
	}
}

void sources_read(void)
{
	LIST_EACH(struct scope, s, conf_children(agent.scope, "sources", "source"))
		read_source(s);
}
