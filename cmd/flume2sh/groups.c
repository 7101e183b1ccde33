/* Sink groups, and sinks that share a channel without one. */
#include "agent.h"

static struct part *sink_named(const char *name)
{
	LIST_EACH(struct part, sink, agent.sinks)
		if (text_is(sink->scope->name, name))
			return sink;
	return NULL;
}

static void read_group(struct scope *s)
{
	struct group *group = pool_alloc(sizeof(*group));
	const char *type = conf_text(s, "processor.type", "default");
	const struct channel *channel = NULL;
	long long unset = 0;

	group->scope = s;
	group->failover = type_is(type, "failover", "FailoverSinkProcessor");
	if (!group->failover && !type_is(type, "load_balance", "LoadBalancingSinkProcessor") &&
	    !type_is(type, "default", "DefaultSinkProcessor"))
		conf_error(s, "processor.type", "Penstock has no counterpart of %s%s", type,
		           text_suggest(type, list_split("failover load_balance", " ")));
	conf_ignore(s, "processor.maxpenalty processor.backoff processor.selector "
	               "processor.selector.maxTimeOut");
	LIST_EACH(const char, name, conf_names(s, "sinks")) {
		struct part *sink = sink_named(name);
		const char *key = text_of("processor.priority.%s", name);

		if (!sink || sink->group) {
			conf_error(s, "sinks", "'%s' is %s", name,
			           sink ? "in another group too"
			                : "not a working sink of the agent");
			continue;
		}
		if (group->failover && channel && channel != sink->channel)
			conf_error(s, "sinks", "sinks that fail over must take from one channel");
		channel = sink->channel;
		sink->group = group;
		sink->priority = conf_text(s, key, NULL) ? conf_number(s, key, 0) : --unset;
	}
}

void groups_read(void)
{
	LIST_EACH(struct scope, s, conf_children(agent.scope, "sinkgroups", "group"))
		read_group(s);
}

/* Whether one avroput can stand for all of them. */
static bool are_collectors(struct list sinks)
{
	const struct part *first = sinks.items[0];

	LIST_EACH(const struct part, sink, sinks)
		if (!sink->collector ||
		    !text_is(pipe_flat(&sink->pipeline), pipe_flat(&first->pipeline)))
			return false;
	return true;
}

/* One part that shares the records among the sinks. Sinks that are alike count once. */
static struct part *combine(struct list sinks, bool failover)
{
	struct part *whole = pool_alloc(sizeof(*whole));
	struct list branches = { 0 };

	if (!sinks.count)
		return whole;

	struct part *first = sinks.items[0];

	if (are_collectors(sinks)) {
		LIST_EACH(const struct part, sink, sinks)
			list_add_new(&branches, sink->collector);
		if (!failover && branches.count > 1)
			pipe_piece(&first->pipeline, "--balance");
		LIST_EACH(const char, collector, branches)
			pipe_operand(&first->pipeline, collector);
		first->collector = NULL;
		return first;
	}
	LIST_EACH(struct part, sink, sinks) {
		if (sink->collector)
			pipe_operand(&sink->pipeline, sink->collector);
		sink->collector = NULL;
		list_add_new(&branches, pipe_flat(&sink->pipeline));
	}
	if (branches.count == 1)
		return first;
	pipe_stage(&whole->pipeline, failover ? "fanout --failover" : "fanout --balance");
	LIST_EACH(const char, branch, branches)
		pipe_operand(&whole->pipeline, branch);
	return whole;
}

static struct list by_priority(struct list sinks, const struct group *group)
{
	struct list members = { 0 };

	LIST_EACH(struct part, sink, sinks) {
		if (sink->group != group)
			continue;
		list_add(&members, sink);
		for (size_t i = members.count - 1; i; i--) {
			const struct part *before = members.items[i - 1];

			if (before->priority == sink->priority)
				conf_mistake(group->scope, NULL,
				             "%s and %s have one priority, so Flume uses only one "
				             "of them",
				             before->scope->name, sink->scope->name);
			if (before->priority >= sink->priority)
				break;
			members.items[i] = members.items[i - 1];
			members.items[i - 1] = sink;
		}
	}
	return members;
}

static const char *type_name(const struct part *sink)
{
	return conf_text(sink->scope, "type", "");
}

bool groups_convert(struct channel *channel, struct pipeline *p)
{
	const struct part *first = channel->sinks.items[0];
	struct list takers = { 0 }, groups = { 0 };
	bool receipts = true;

	LIST_EACH(struct part, sink, channel->sinks) {
		receipts &= !sink->gives_no_receipts;
		if (!sink->group && !text_is(type_name(sink), type_name(first)))
			conf_mistake(
				sink->scope, "channel",
				"it shares the events of %s with %s, so each gets only a part; for "
				"copies, give each a channel",
				channel->scope->name, first->scope->name);
		if (!sink->group || !sink->group->failover) {
			list_add(&takers, sink);
		} else if (!list_has(groups, sink->group->scope->name)) {
			list_add(&groups, sink->group->scope->name);
			list_add(&takers, combine(by_priority(channel->sinks, sink->group), true));
		}
	}
	pipe_append(p, &combine(takers, false)->pipeline);
	return receipts;
}
