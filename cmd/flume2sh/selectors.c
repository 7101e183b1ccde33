/* Channel selectors, which become fanout. */
#include "agent.h"

#define MAX_BRANCHES 64

static const char *selector_type(struct scope *s)
{
	return conf_text(s, "selector.type", "replicating");
}

static bool is_replicating(struct scope *s)
{
	return type_is(selector_type(s), "replicating", "ReplicatingChannelSelector");
}

void selector_read(struct part *source)
{
	source->replicates = is_replicating(source->scope) &&
	                     !conf_text(source->scope, "selector.optional", NULL);
}

/* The source's channels that key lists. */
static struct list channels_of(struct part *source, const char *key)
{
	struct list channels = { 0 };

	LIST_EACH(const char, name, conf_names(source->scope, key)) {
		size_t before = channels.count;

		LIST_EACH(struct channel, channel, source->channels)
			if (text_is(channel->scope->name, name))
				list_add(&channels, channel);
		if (channels.count == before)
			conf_error(source->scope, key, "'%s' is not one of the source's channels",
			           name);
	}
	return channels;
}

static bool is_among(const struct channel *channel, struct list channels)
{
	LIST_EACH(const struct channel, other, channels)
		if (other == channel)
			return true;
	return false;
}

/* rule is shell text that goes before the branch's command. */
static void add_branch(struct part *source, const char *rule, const struct channel *channel)
{
	pipe_text(&source->pipeline, "%s%s", rule, shell_quote(pipe_flat(&channel->put)));
}

static void replicate(struct part *source)
{
	struct list optional = channels_of(source, "selector.optional");
	const struct channel *first = source->channels.items[0];

	if (source->channels.count == 1 || first->cursor) {
		pipe_stage(&source->pipeline, pipe_flat(&first->put));
		return;
	}
	/* fanout needs a branch to wait for. */
	if (optional.count == source->channels.count)
		optional = (struct list){ 0 };
	pipe_stage(&source->pipeline, "fanout");
	LIST_EACH(const struct channel, channel, source->channels)
		add_branch(source, is_among(channel, optional) ? "--optional " : "", channel);
}

static void multiplex(struct part *source)
{
	struct scope *s = source->scope;
	const char *header = conf_header(s, "selector.header", "flume.selector.header");
	struct list defaults = channels_of(source, "selector.default");
	struct list values = conf_under(s, "selector.mapping.");

	if (!headers_may_have(&source->headers, header))
		conf_mistake(s, "selector.header",
		             "nothing sets the header '%s', so no mapping applies%s", header,
		             text_suggest(header, source->headers.names));
	if (!defaults.count)
		conf_mistake(s, "selector.type",
		             "with no selector.default, Flume discards the events that no mapping "
		             "names; the script keeps them as rejects");
	if (!defaults.count && !values.count)
		conf_error(s, "selector.type", "the selector has no mapping");
	pipe_stage(&source->pipeline, text_of("fanout -H %s", shell_quote(header)));
	LIST_EACH(const char, value, values)
		LIST_EACH(const struct channel, channel,
		          channels_of(source, text_of("selector.mapping.%s", value)))
			add_branch(source, text_of("--when %s ", shell_quote(value)), channel);
	LIST_EACH(const char, value, conf_under(s, "selector.optional.")) {
		struct list required = channels_of(source, text_of("selector.mapping.%s", value));

		LIST_EACH(const struct channel, channel,
		          channels_of(source, text_of("selector.optional.%s", value)))
			if (!is_among(channel, required.count ? required : defaults))
				add_branch(source,
				           text_of("--optional-when %s ", shell_quote(value)),
				           channel);
	}
	LIST_EACH(const struct channel, channel, defaults)
		add_branch(source, "--default ", channel);
}

static void balance(struct part *source)
{
	conf_ignore(source->scope, "selector.policy");
	pipe_stage(&source->pipeline, "fanout --balance");
	LIST_EACH(const struct channel, channel, source->channels)
		add_branch(source, "", channel);
}

void selector_convert(struct part *source)
{
	struct scope *s = source->scope;
	const char *type = selector_type(s);

	if (source->channels.count > MAX_BRANCHES)
		conf_error(s, "channels", "fanout feeds at most %d channels", MAX_BRANCHES);
	if (is_replicating(s)) {
		replicate(source);
	} else if (type_is(type, "multiplexing", "MultiplexingChannelSelector")) {
		multiplex(source);
	} else if (type_is(type, "load_balancing", "LoadBalancingChannelSelector")) {
		balance(source);
	} else {
		conf_ignore(s, "selector.*");
		map_or_gap(source, s, "selector.type", type,
		           text_of("Penstock has no counterpart of the selector %s%s", type,
		                   text_nearest(type, list_split("replicating multiplexing", " "))
		                           ? " (check its spelling)"
		                           : ""));
	}
}
