/*
 * A look at the running pipelines: processes are found through /proc, joined by their pipes, and
 * watched for a while. Every text in the result is terminated and free of control bytes.
 */
#pragma once

#include <sys/types.h>

#include "base/cli.h"
#include "base/stats.h"

struct stage {
	pid_t pid;
	int memory;         /* its counters, or -1 for a foreign program */
	struct stats first; /* when the look began */
	struct stats last; /* and ended. Of a foreign program, only the name and pipes are known. */

	struct stage *writer;
	struct stage *next; /* in the pipeline, where a stage is followed by its readers */
	unsigned depth;     /* how many branchings lie upstream */
	bool branch;        /* one of several readers of its writer */
	bool placed;

	/* In how many of the look's samples each was true. */
	unsigned fed_blocked, blocked, stalled, suspended;
	double record_rate, byte_rate; /* a second */
};

struct pipeline {
	char *name;  /* $PENSTOCK_NAME, or its programs' names */
	char *label; /* the name, with a number if another pipeline has it too */
	char *folder;
	int64_t started;
	struct stage *head;
	struct stage *holdup; /* or NULL */
	struct pipeline *next;
};

struct survey {
	struct pipeline *pipelines; /* the oldest first */
	struct cli_list names;      /* those asked for; none means all */
	int64_t time;               /* by clock_wall */
	struct stage **processes;
	size_t process_count;
};

#define EACH_PIPELINE(p, survey) for (struct pipeline *p = (survey)->pipelines; p; p = p->next)
#define EACH_STAGE(s, pipeline) for (struct stage *s = (pipeline)->head; s; s = s->next)

/* Takes as long as interval, unless nothing is running. */
void survey_take(struct survey *survey, struct cli_list names, int64_t interval);
void survey_free(struct survey *survey);

bool survey_has(const struct survey *survey, const char *name);

static inline bool stage_is_foreign(const struct stage *s)
{
	return s->memory < 0;
}

/* Whether the joint before it carries receipts. */
bool stage_has_receipts(const struct stage *s);

uint64_t stage_pending(const struct stage *s);

/* Of its oldest undelivered record, or 0. */
int64_t stage_backlog_age(const struct stage *s, const struct survey *survey);

/* Why it took no input during the whole look, or NULL. */
const char *stage_stoppage(const struct stage *s);
