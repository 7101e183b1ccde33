/*
 * An agent, on its way to becoming a script. Each kind of component has a file with a table of its
 * types; a type's converter reads the component's settings and adds stages to a pipeline.
 */
#pragma once

#include "base/cli.h"
#include "conf.h"
#include "shell.h"

struct options {
	struct cli_list maps, webhdfs;
	const char *brokers, *state, *site;
};

extern struct options options;

/* The headers that records may have at some point. */
struct headers {
	struct list names;
	bool any; /* a sender or a mapped command decides */
};

/* A source or a sink. Interceptors add to their source's. */
struct part {
	struct scope *scope;
	struct pipeline pipeline;
	struct headers headers;
	bool gives_no_receipts;

	/* Of a source. */
	struct list channels;
	bool replicates; /* all of them get every record, and none is optional */

	/* Of a sink. */
	struct channel *channel;
	struct group *group;
	long long priority;
	const char *collector; /* for avroput, which takes several; not yet in the pipeline */
};

struct group {
	struct scope *scope;
	bool failover;
};

struct channel {
	struct scope *scope;
	struct list sources, sinks;
	struct headers headers;
	bool strips_headers;

	/* A spool's folder and cursor; or NULL, and the ends of a Kafka topic. */
	const char *spool, *cursor;
	struct pipeline put, get;
};

/* A function of the script. */
struct job {
	const char *name, *comment;
	struct pipeline pipeline;
};

struct agent {
	struct scope *scope;
	struct list sources, channels, sinks, jobs;
	bool uses_site;
};

extern struct agent agent;

struct type {
	const char *name, *class; /* Flume's short name, or NULL, and the end of the class's name */
	void (*convert)(struct part *part, struct scope *s);
	const char *tuning; /* keys that need no counterpart, as for conf_ignore */
};

/* types.c */

/* The scope's type. If it has none, Flume drops it: that is reported, and NULL returned. */
const char *type_of(struct scope *s);

bool type_is(const char *type, const char *name, const char *class);

/*
 * Runs the converter for the type, among types, which end with an empty row. For any other type it
 * adds the command that is mapped to it, or a gap. Returns whether the type was in the table.
 */
bool type_convert(const struct type *types, const char *type, struct part *part, struct scope *s);

/* The command that --map gives for this name, or NULL. */
const char *map_find(const char *name);
void map_add_stage(struct part *part, const char *command);
void map_check_all_used(void);

/* Adds the command mapped to name or, reporting what cannot be carried over, a stage that fails. */
void map_or_gap(struct part *part, struct scope *s, const char *key, const char *name,
                const char *what);

bool headers_may_have(const struct headers *h, const char *name);
void headers_add(struct headers *h, const char *name);

/* An hdfs.path or the like, for a sink's template. With exact, a missing header gives nothing. */
const char *template_of(struct part *sink, const char *key, const char *text, bool exact);

/* The stage that makes a sink ignore the header timestamp, if its records may have one. */
void template_use_arrival_time(struct part *sink);
bool template_has_time(const char *text);

/* One file for each. They are called in this order. */
void channels_read(void);
void sources_read(void);
void sinks_read(void);
void groups_read(void);
void jobs_plan(void);
void leftovers_report(void);
void script_print(void);

/* channels.c. NULL, and a report at the scope's key, if the agent has none of that name. */
struct channel *channel_named(struct scope *s, const char *key, const char *name);

/* Reports a batch size of the source or sink that Flume finds too big for the channel. */
void channel_check_batch(struct channel *channel, struct scope *s);

/* sources.c: the stage that turns the charset that key names into UTF-8, if one is needed. */
void source_decode(struct part *source, const char *key);

/* HOST:PORT. A bad port is reported at key. */
const char *address_of(struct scope *s, const char *key, const char *host, const char *port);

/* interceptors.c */
void interceptors_convert(struct part *source);

/* selectors.c: the first before jobs_plan, the second once each channel's put is final. */
void selector_read(struct part *source);
void selector_convert(struct part *source);

/* groups.c: all that follows the channel. Returns whether every stage gives receipts. */
bool groups_convert(struct channel *channel, struct pipeline *p);

/* leftovers.c: a key of a source that only a patched Flume can have read, or NULL. */
const char *leftovers_foreign_key(struct scope *source);

/* files.c, hdfs.c and kafka.c */
void taildir_source(struct part *source, struct scope *s);
void spooldir_source(struct part *source, struct scope *s);
void hdfs_sink(struct part *sink, struct scope *s);
void file_roll_sink(struct part *sink, struct scope *s);
void kafka_source(struct part *source, struct scope *s);
void kafka_sink(struct part *sink, struct scope *s);
void kafka_channel(struct channel *channel);
