/* Sinks, apart from those that write files (hdfs.c) and to Kafka (kafka.c). */
#include <strings.h>

#include "agent.h"

#define FLUME_BATCH 100

static void avro_sink(struct part *sink, struct scope *s)
{
	struct pipeline *p = &sink->pipeline;
	long long batch = conf_number(s, "batch-size", FLUME_BATCH);
	bool deflate = !strcasecmp(conf_text(s, "compression-type", ""), "deflate");
	bool trusts_all = conf_flag(s, "trust-all-certs", false);
	bool has_store = conf_text(s, "truststore", NULL);

	sink->collector = address_of(s, "port", conf_need(s, "hostname"), conf_need(s, "port"));
	pipe_stage(p, "avroput");
	if (batch > 0 && batch != FLUME_BATCH)
		pipe_text(p, "--batch %lld", batch);
	if (deflate)
		pipe_piece(p, "--deflate");
	if (!conf_flag(s, "ssl", false))
		return;
	if (deflate)
		conf_change(s, "ssl",
		            "add --deflate-outside if the collector is Flume 1.10 or later");
	if (!trusts_all && !has_store) {
		pipe_piece(p, "--tls");
		return;
	}
	pipe_piece(p, "--tls-ca \"$state/collectors.pem\"");
	conf_change(s, "ssl",
	            "put the certificates to trust, as PEM, in \"$state/collectors.pem\"; the "
	            "collector's must bear its name");
}

/* cat outlives the signal, so that what the spool has written is not lost at a stop. */
static void logger_sink(struct part *sink, struct scope *s)
{
	(void)s;
	pipe_stage(&sink->pipeline, "(trap '' TERM; exec cat)");
	sink->gives_no_receipts = true;
}

static void null_sink(struct part *sink, struct scope *s)
{
	logger_sink(sink, s);
	pipe_piece(&sink->pipeline, ">/dev/null");
}

static void elasticsearch_sink(struct part *sink, struct scope *s)
{
	const char *index =
		template_of(sink, "indexName", conf_text(s, "indexName", "flume"), true);
	const char *namer = conf_text(s, "indexNameBuilder", NULL);
	const char *serializer = conf_text(s, "serializer", NULL);
	bool rest = !strcasecmp(conf_text(s, "client", ""), "rest");
	struct list urls = { 0 };

	if (serializer && !text_starts(serializer, "org.apache.flume."))
		map_or_gap(sink, s, "serializer", serializer,
		           text_of("Penstock has no counterpart of the serializer %s", serializer));
	else
		conf_change(s, "serializer",
		            "documents have esput's fields (message, headers), not Flume's");
	if (!namer || type_is(namer, NULL, "TimeBasedIndexNameBuilder"))
		index = text_of("%s-%%Y-%%m-%%d", index);
	else if (!type_is(namer, NULL, "SimpleIndexNameBuilder"))
		conf_error(s, "indexNameBuilder", "Penstock has no counterpart of %s", namer);
	LIST_EACH(const char, host, list_split(conf_need(s, "hostNames"), ", ")) {
		if (!rest || !strchr(host, ':'))
			host = text_of("%.*s:9200", (int)strcspn(host, ":"), host);
		list_add(&urls, strstr(host, "://") ? host : text_of("http://%s", host));
	}
	if (!rest)
		conf_change(s, "hostNames", "esput speaks HTTP; the usual port, 9200, is assumed");
	pipe_stage(&sink->pipeline, "esput --tz UTC");
	pipe_option(&sink->pipeline, "--index", index);
	pipe_operand(&sink->pipeline, list_join(urls, ","));
}

static const struct type types[] = {
	{ "hdfs", "HDFSEventSink", hdfs_sink,
	  "hdfs.batchSize hdfs.maxOpenFiles hdfs.callTimeout hdfs.closeTries hdfs.retryInterval "
	  "hdfs.minBlockReplicas hdfs.threadsPoolSize hdfs.rollTimerPoolSize hdfs.txnEventMax "
	  "hdfs.useRawLocalFileSystem hdfs.emptyInUseSuffix" },
	{ "file_roll", "RollingFileSink", file_roll_sink, "sink.batchSize sink.pathManager" },
	{ "avro", "AvroSink", avro_sink,
	  "connect-timeout request-timeout reset-connection-interval compression-level "
	  "maxIoWorkers truststore-* *clude-protocols *clude-cipher-suites" },
	{ "logger", "LoggerSink", logger_sink, "maxBytesToLog" },
	{ "null", "NullSink", null_sink, "batchSize logEveryNEvents" },
	{ "elasticsearch", "ElasticSearchSink", elasticsearch_sink,
	  "indexType clusterName batchSize ttl serializer.* indexNameBuilder.*" },
	{ NULL, "KafkaSink", kafka_sink, "flumeBatchSize batchSize requiredAcks" },
	{ 0 },
};

static void read_sink(struct scope *s)
{
	const char *name = conf_text(s, "channel", NULL), *type = type_of(s);
	struct channel *channel = type && name ? channel_named(s, "channel", name) : NULL;

	if (!type)
		return;

	struct part *sink = pool_alloc(sizeof(*sink));

	if (!channel) {
		conf_report(LEVEL_DROPPED, s, "channel",
		            "left out, as in Flume: it has no channel%s",
		            conf_has(s, "channels") ? "; a sink's key is 'channel'" : "");
		channel = pool_alloc(sizeof(*channel));
		*sink = (struct part){ .scope = s, .channel = channel, .headers.any = true };
		report_mistakes_only = true;
		type_convert(types, type, sink, s);
		report_mistakes_only = false;
		return;
	}
	*sink = (struct part){ .scope = s, .channel = channel, .headers = channel->headers };

	/* Nothing is known of the headers, and an idle channel is reported elsewhere. */
	sink->headers.any |= channel->spool && !channel->sources.count;
	list_add(&agent.sinks, sink);
	list_add(&channel->sinks, sink);
	type_convert(types, type, sink, s);
	channel_check_batch(channel, s);
	if (!sink->pipeline.stages.count)
		null_sink(sink, s);
}

void sinks_read(void)
{
	LIST_EACH(struct scope, s, conf_children(agent.scope, "sinks", "sink"))
		read_sink(s);
}
