/* Channels, and the jobs that fill and drain them. */
#include "agent.h"

#define TUNING "capacity transactionCapacity keep-alive "
#define MEMORY_TUNING TUNING "byteCapacity byteCapacityBufferPercentage "
#define FILE_TUNING                                                                                \
	TUNING "checkpointDir dataDirs checkpointInterval maxFileSize minimumRequiredSpace "       \
	       "fsyncPerTransaction fsyncInterval useDualCheckpoints backupCheckpointDir "         \
	       "checkpointOnClose use-log-replay-v1 use-fast-replay compressBackupCheckpoint "     \
	       "write-timeout encryption.* "

static void spool_channel(struct channel *channel)
{
	struct scope *s = channel->scope;

	if (conf_text(s, "encryption.activeKey", NULL))
		conf_error(
			s, "encryption.activeKey",
			"a spool is not encrypted; put it on an encrypted file system, and remove "
			"this setting");
	channel->spool = shell_state(s->name, "");
	pipe_stage(&channel->put, text_of("spool put %s", channel->spool));
}

static const struct {
	const char *name, *class;
	void (*convert)(struct channel *channel);
	const char *tuning;
} types[] = {
	{ "memory", "MemoryChannel", spool_channel, MEMORY_TUNING },
	{ "file", "FileChannel", spool_channel, FILE_TUNING },
	{ "spillablememory", "SpillableMemoryChannel", spool_channel,
	  MEMORY_TUNING FILE_TUNING "memoryCapacity overflow* avgEventSize" },
	{ "jdbc", "JdbcChannel", spool_channel, "*" },
	{ NULL, "KafkaChannel", kafka_channel,
	  TUNING "kafka.pollTimeout pollTimeout migrateZookeeperOffsets" },
};

static void read_channel(struct scope *s)
{
	const char *type = type_of(s);
	struct channel *channel = pool_alloc(sizeof(*channel));

	if (!type)
		return;
	channel->scope = s;
	list_add(&agent.channels, channel);
	for (size_t i = 0; i < COUNT_OF(types); i++) {
		if (type_is(type, types[i].name, types[i].class)) {
			conf_ignore(s, types[i].tuning);
			types[i].convert(channel);
			return;
		}
	}
	conf_error(s, "type", "Penstock has no counterpart of %s; make it 'file' to get a spool",
	           type);
	conf_ignore(s, "*");
	spool_channel(channel);
}

void channels_read(void)
{
	LIST_EACH(struct scope, s, conf_children(agent.scope, "channels", "channel"))
		read_channel(s);
}

struct channel *channel_named(struct scope *s, const char *key, const char *name)
{
	struct list names = { 0 };

	LIST_EACH(struct channel, channel, agent.channels) {
		if (text_is(channel->scope->name, name))
			return channel;
		list_add(&names, channel->scope->name);
	}
	conf_mistake(s, key, "there is no channel '%s'; the agent has %s", name,
	             names.count ? list_join(names, " ") : "none");
	return NULL;
}

void channel_check_batch(struct channel *channel, struct scope *s)
{
	bool in_memory = type_is(conf_text(channel->scope, "type", ""), "memory", "MemoryChannel");
	long long most =
		conf_number(channel->scope, "transactionCapacity", in_memory ? 100 : 10000);

	LIST_EACH(const char, key, s->known)
		if (channel->spool && text_among(key, "*[bB]atchSize batch-size") &&
		    conf_number(s, key, 0) > most)
			conf_mistake(s, key,
			             "its batches exceed the transactionCapacity of %s, so Flume "
			             "1.9 and "
			             "later leave it out; the script does not",
			             channel->scope->name);
}

/* Copies that only one source makes can be cursors of one spool, which is exactly once. */
static void share_spool(struct part *source)
{
	struct pipeline put = { 0 };
	const struct channel *first = source->channels.items[0];

	if (!source->replicates || source->channels.count == 1)
		return;
	LIST_EACH(const struct channel, channel, source->channels)
		if (!channel->spool || channel->sources.count > 1)
			return;
	pipe_stage(&put, "spool put");
	LIST_EACH(struct channel, channel, source->channels) {
		channel->spool = first->spool;
		channel->cursor = shell_name(channel->scope->name);
		pipe_text(&put, "-c %s", channel->cursor);
	}
	pipe_piece(&put, first->spool);
	LIST_EACH(struct channel, channel, source->channels)
		channel->put = put;
}

static const char *names_of(struct list parts)
{
	struct list names = { 0 };

	LIST_EACH(const struct part, part, parts)
		list_add(&names, part->scope->name);
	return list_join(names, ", ");
}

static struct job *add_job(const char *verb, const struct scope *s, const char *comment)
{
	struct job *job = pool_alloc(sizeof(*job));

	job->name = text_of("%s_%s", verb, shell_name(s->name));
	job->comment = comment;
	list_add(&agent.jobs, job);
	return job;
}

static const char *sinks_of(const struct channel *channel)
{
	return text_of("sink%s %s", channel->sinks.count > 1 ? "s" : "", names_of(channel->sinks));
}

/* Whether one source, the channel and its sinks can be a single pipeline. */
static bool is_straight(const struct channel *channel)
{
	if (!channel->spool || channel->sources.count != 1 || !channel->sinks.count)
		return false;

	const struct part *source = channel->sources.items[0];

	LIST_EACH(const struct part, sink, channel->sinks)
		if (sink->gives_no_receipts)
			return false;
	return source->replicates && source->channels.count == 1;
}

static void plan_source(struct part *source)
{
	struct channel *channel = source->channels.items[0];
	struct job *job = add_job("source", source->scope, NULL);
	const char *start =
		text_of("Source %s (line %u)", source->scope->name, source->scope->line);

	if (is_straight(channel)) {
		job->comment = text_of("%s, through channel %s, to %s.", start,
		                       channel->scope->name, sinks_of(channel));
		pipe_stage(&source->pipeline, text_of("spool %s", channel->spool));
		groups_convert(channel, &source->pipeline);
	} else {
		job->comment = text_of("%s.", start);
		selector_convert(source);
	}
	job->pipeline = source->pipeline;
}

static void plan_drain(struct channel *channel)
{
	struct scope *s = channel->scope;
	struct pipeline sinks = { 0 };

	if (channel->spool && !channel->sinks.count && channel->sources.count)
		conf_mistake(s, NULL,
		             "no sink takes from it, so it fills up and stops its sources");
	if (channel->spool && !channel->sources.count)
		conf_mistake(s, NULL, "no source feeds it");
	if (!channel->sinks.count || is_straight(channel))
		return;

	struct job *job = add_job(
		"drain", s,
		text_of("Channel %s (line %u), to %s.", s->name, s->line, sinks_of(channel)));
	bool receipts = groups_convert(channel, &sinks);

	if (channel->spool) {
		pipe_stage(&channel->get, "spool get");
		pipe_option(&channel->get, "-c", channel->cursor);
		pipe_piece(&channel->get, channel->spool);
	}
	if (!receipts)
		pipe_piece(&channel->get, "--consume");
	job->pipeline = channel->get;
	pipe_append(&job->pipeline, &sinks);
}

void jobs_plan(void)
{
	LIST_EACH(struct part, source, agent.sources)
		share_spool(source);
	LIST_EACH(struct part, source, agent.sources)
		plan_source(source);
	LIST_EACH(struct channel, channel, agent.channels)
		plan_drain(channel);

	bool flows = agent.sources.count;

	LIST_EACH(const struct part, sink, agent.sinks)
		flows |= !sink->channel->spool;
	if (!flows)
		conf_error(agent.scope, "sources", "no source is left, so nothing would flow");
}
