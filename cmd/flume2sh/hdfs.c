/* The HDFS and file_roll sinks, which both become hdfsput-route. */
#include <strings.h>

#include "agent.h"
#include "java.h"

#define MAX_SUFFIX 32
#define LONG_ROLL 300 /* seconds; Flume's readers see a growing file meanwhile */

/* What --webhdfs gives for the cluster that the conf calls authority, or NULL. */
static const char *given_cluster(struct scope *s, const char *authority)
{
	static const char *first_served;
	const char *general = NULL;

	for (size_t i = 0; i < options.webhdfs.count; i++) {
		const char *given = options.webhdfs.items[i];

		if (text_starts(given, text_of("%s=", authority)))
			return given + strlen(authority) + 1;
		if (!strchr(given, '='))
			general = given;
	}
	if (general && *authority && !first_served)
		first_served = authority;
	if (general && *authority && !text_is(first_served, authority))
		conf_error(s, "hdfs.path", "this is a second cluster; add --webhdfs %s=URL",
		           authority);
	return general;
}

static const char *on_cluster(struct scope *s, const char *authority, const char *path)
{
	const char *url = given_cluster(s, authority);

	if (url)
		return text_of("%.*s%s", (int)strlen(url) - text_ends(url, "/"), url, path);
	if (options.site || !*authority) {
		if (!options.site)
			conf_change(
				s, "hdfs.path",
				"the path names no cluster, so the site files in HADOOP_CONF_DIR "
				"decide; or give --webhdfs URL");
		agent.uses_site = true;
		return text_of("hdfs://%s%s", authority, path);
	}
	const char *port = strrchr(authority, ':');
	int host =
		(int)(port && !strchr(port, ']') ? (size_t)(port - authority) : strlen(authority));

	conf_change(s, "hdfs.path",
	            "WebHDFS is assumed to be at %.*s:9870; if it is not, give --webhdfs URL or "
	            "--site DIR",
	            host, authority);
	return text_of("webhdfs://%.*s:9870%s", host, authority, path);
}

static const char *destination(struct scope *s, const char *path)
{
	if (!*path || text_among(path, "webhdfs://* swebhdfs://*"))
		return path;
	if (text_among(path, "file:/[!/]* file:///*"))
		return path + strlen(text_starts(path, "file:///") ? "file://" : "file:");
	if (text_starts(path, "hdfs://")) {
		const char *authority = path + strlen("hdfs://");
		const char *rest = authority + strcspn(authority, "/");

		return on_cluster(s, text_of_span(span_between(authority, rest)),
		                  *rest ? rest : "/");
	}
	if (text_among(path, "/* hdfs:/*"))
		return on_cluster(s, "", strchr(path, '/'));
	if (text_among(path, "hdfs:*"))
		conf_error(s, "hdfs.path",
		           "Flume cannot open this either; write hdfs:// with no blank");
	else if (strstr(path, ":/"))
		conf_error(s, "hdfs.path",
		           "hdfsput-route cannot write to %.*s:", (int)strcspn(path, ":"), path);
	else
		conf_error(s, "hdfs.path", "write the whole path, from / or hdfs://");
	return path;
}

/* Adds what stands for a serializer other than text, which must come before the sink. */
static void serializer(struct part *sink, const char *key)
{
	struct scope *s = sink->scope;
	const char *type = conf_text(s, key, "text");
	const char *newline = text_of("%s.appendNewline", key);

	if (!type_is(type, "text", "BodyTextEventSerializer$Builder")) {
		conf_ignore(s, text_of("%s.*", key));
		map_or_gap(sink, s, key, type,
		           text_of("Penstock has no counterpart of the serializer %s", type));
	} else if (!conf_flag(s, newline, true)) {
		conf_error(s, newline, "hdfsput-route ends each record with a newline");
	}
}

/* Returns the suffix that hdfsput-route adds for the codec. */
static const char *compression(struct pipeline *p, struct scope *s, const char *codec)
{
	static const struct {
		const char *flume, *penstock, *suffix;
	} codecs[] = {
		{ "gzip", "gzip", ".gz" },
		{ "snappy", "snappy", ".snappy" },
		{ "zstandard", "zstd", ".zst" },
	};
	const char *name = strrchr(codec, '.') ? strrchr(codec, '.') + 1 : codec;

	for (size_t i = 0; i < COUNT_OF(codecs); i++) {
		if (!strcasecmp(name, codecs[i].flume) ||
		    !strcasecmp(name, text_of("%sCodec", codecs[i].flume))) {
			pipe_option(p, "--compress", codecs[i].penstock);
			return codecs[i].suffix;
		}
	}
	conf_error(s, "hdfs.codeC",
	           "hdfsput-route has no codec %s; choose gzip, snappy or zstandard", codec);
	return "";
}

static void suffix_option(struct pipeline *p, struct scope *s, const char *key, const char *suffix)
{
	if (strlen(suffix) > MAX_SUFFIX || strchr(suffix, '/'))
		conf_error(s, key, "a suffix has at most %d bytes, and no slash", MAX_SUFFIX);
	if (*suffix)
		pipe_option(p, "--suffix", suffix);
}

/* Returns whether the files are plain text. */
static bool format_options(struct pipeline *p, struct scope *s, const char *type)
{
	const char *codec = conf_text(s, "hdfs.codeC", NULL);
	const char *values = conf_text(s, "hdfs.writeFormat", "Writable");
	const char *suffix = conf_text(s, "hdfs.fileSuffix", ""), *added = "";
	bool sequence = !strcasecmp(type, "SequenceFile"), plain = !strcasecmp(type, "DataStream");

	if (!sequence && !plain && strcasecmp(type, "CompressedStream") != 0)
		conf_error(s, "hdfs.fileType",
		           "'%s' is not SequenceFile, DataStream or CompressedStream", type);
	else if (!sequence && plain != !codec)
		conf_error(s, "hdfs.fileType",
		           "hdfs.codeC goes with CompressedStream, and only with it");
	if (!text_among(values, "Writable Text"))
		conf_report(sequence ? LEVEL_ERROR : LEVEL_MISTAKE, s, "hdfs.writeFormat",
		            "a SequenceFile takes 'Text' or 'Writable', not '%s'%s", values,
		            sequence ? "" : "; this fileType ignores it");
	if (sequence)
		pipe_option(p, "--format", text_is(values, "Text") ? "sequence-text" : "sequence");
	if (codec)
		added = compression(p, s, codec);
	if (sequence)
		suffix = *suffix ? suffix : added;
	else if (text_ends(suffix, added))
		suffix = text_of("%.*s", (int)(strlen(suffix) - strlen(added)), suffix);
	else if (*suffix)
		conf_change(s, "hdfs.fileSuffix", "names end in %s%s, for the codec", suffix,
		            added);
	suffix_option(p, s, "hdfs.fileSuffix", suffix);
	return plain;
}

static long long limit(struct scope *s, const char *key, long long fallback)
{
	long long value = conf_number(s, key, fallback);

	return value > 0 ? value : 0;
}

static void roll_options(struct pipeline *p, struct scope *s, bool can_append)
{
	long long interval = limit(s, "hdfs.rollInterval", 30);
	long long count = limit(s, "hdfs.rollCount", 10), idle = limit(s, "hdfs.idleTimeout", 0);
	long long size = limit(s, "hdfs.rollSize", 1024), mib = (long long)MIB;

	pipe_text(p, "--roll-interval %lld", interval);
	if (size && size % mib == 0)
		pipe_text(p, "--roll-size %lldM", size / mib);
	else
		pipe_text(p, "--roll-size %lld", size);
	if (count)
		pipe_text(p, "--roll-count %lld", count);
	if (idle)
		pipe_text(p, "--idle %lld", idle);
	if (can_append && (!interval || interval > LONG_ROLL))
		pipe_piece(p, "--live 10s");
}

static void round_option(struct pipeline *p, struct scope *s)
{
	const char *unit = conf_text(s, "hdfs.roundUnit", "second");
	long long value = conf_number(s, "hdfs.roundValue", 1);
	bool hours = !strcasecmp(unit, "hour"), minutes = !strcasecmp(unit, "minute");

	if (!conf_flag(s, "hdfs.round", false))
		return;
	if (!hours && !minutes && strcasecmp(unit, "second") != 0)
		conf_mistake(s, "hdfs.roundUnit", "Flume rounds only by second, minute or hour");
	else if (value < 1 || (hours ? value > 24 : 60 % value))
		conf_error(s, "hdfs.roundValue", "it must %s", hours ? "be 1 to 24" : "divide 60");
	else if (value > 1 || hours || minutes)
		pipe_text(p, "--round %lld%c", value, hours ? 'h' : minutes ? 'm' : 's');
}

static void check_unshared(const struct part *sink, const char *place)
{
	static struct list places, sinks;

	for (size_t i = 0; i < places.count; i++) {
		const struct part *other = sinks.items[i];

		if (text_is(places.items[i], place) && other->channel != sink->channel &&
		    !strstr(place, "%{"))
			conf_mistake(sink->scope, "hdfs.path",
			             "it has the folder and prefix of %s, so their files are mixed",
			             other->scope->name);
	}
	list_add(&places, place);
	list_add(&sinks, sink);
}

void hdfs_sink(struct part *sink, struct scope *s)
{
	struct pipeline *p = &sink->pipeline;
	const char *path = conf_need(s, "hdfs.path");
	const char *prefix = conf_text(s, "hdfs.filePrefix", "FlumeData"),
		   *slash = strrchr(prefix, '/');
	const char *type = conf_text(s, "hdfs.fileType", "SequenceFile");
	const char *place = text_of("%s/%s", path, prefix);
	bool local_time = conf_flag(s, "hdfs.useLocalTimeStamp", false);

	check_unshared(sink, place);
	if (template_has_time(place) && local_time)
		template_use_arrival_time(sink);
	else if (template_has_time(place) && !headers_may_have(&sink->headers, "timestamp"))
		conf_mistake(s, "hdfs.path",
		             "nothing sets the header 'timestamp', so Flume gets stuck; set "
		             "hdfs.useLocalTimeStamp, which the script assumes");
	if (strcasecmp(type, "SequenceFile") != 0)
		serializer(sink, "serializer");
	else
		conf_ignore(s, "serializer serializer.*");

	path = destination(s, template_of(sink, "hdfs.path", path, true));
	if (slash) {
		const char *folders = text_of_span(span_between(prefix, slash));

		path = text_of("%s%s%s", path, text_ends(path, "/") ? "" : "/",
		               template_of(sink, "hdfs.filePrefix", folders, true));
		prefix = slash + 1;
	}
	pipe_stage(p, "hdfsput-route");

	/* An empty prefix would hide the file, so a missing header gives "unknown" there. */
	pipe_option(p, "--prefix", template_of(sink, "hdfs.filePrefix", prefix, false));

	bool plain = format_options(p, s, type);

	roll_options(p, s, plain && *path != '/');
	round_option(p, s);
	pipe_option(p, "--tz", java_zone(s, "hdfs.timeZone"));
	pipe_option(p, "--in-use-prefix", conf_text(s, "hdfs.inUsePrefix", NULL));
	pipe_option(p, "--in-use-suffix", conf_text(s, "hdfs.inUseSuffix", NULL));
	pipe_option(p, "--keytab", conf_text(s, "hdfs.kerberosKeytab", NULL));
	pipe_option(p, "--principal", conf_text(s, "hdfs.kerberosPrincipal", NULL));
	pipe_option(p, "--proxy-user", conf_text(s, "hdfs.proxyUser", NULL));
	if (text_among(conf_text(s, "hdfs.kerberosPrincipal", ""), "*_HOST* $*"))
		conf_error(s, "hdfs.kerberosPrincipal", "write out the principal's name");
	pipe_operand(p, path);
}

static const char *without_escapes(const char *text)
{
	struct buf out = { 0 };

	for (; *text; text++)
		buf_printf(&out, "%s%c", *text == '%' ? "%" : "", *text);
	return text_take(&out);
}

void file_roll_sink(struct part *sink, struct scope *s)
{
	struct pipeline *p = &sink->pipeline;
	const char *prefix = conf_text(s, "sink.pathManager.prefix", NULL);
	const char *extension = conf_text(s, "sink.pathManager.extension", NULL);
	const char *folder = without_escapes(conf_need(s, "sink.directory"));

	serializer(sink, "sink.serializer");
	pipe_stage(p, "hdfsput-route");
	pipe_option(p, "--prefix", prefix ? without_escapes(prefix) : NULL);
	if (extension)
		suffix_option(p, s, "sink.pathManager.extension", text_of(".%s", extension));
	pipe_text(p, "--roll-interval %lld --roll-size 0", limit(s, "sink.rollInterval", 30));

	/* To this sink, even a URL is a local path. */
	pipe_operand(p, *folder == '/' ? folder : text_of("./%s", folder));
}
