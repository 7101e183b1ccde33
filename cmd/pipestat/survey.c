#include "survey.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/map.h"
#include "process.h"

#define SAMPLES 20

static bool writes_to(const struct stage *s, uint64_t pipe)
{
	for (size_t i = 0; i < s->last.output_count; i++)
		if (s->last.outputs[i].pipe == pipe)
			return true;
	return false;
}

/*
 * The process at one end of a pipe. The shells around it hold the pipe too, so a Penstock program
 * is preferred, and then the youngest.
 */
static struct stage *at_end(const struct survey *survey, uint64_t pipe, bool writing)
{
	struct stage *best = NULL;

	for (size_t i = 0; pipe && i < survey->process_count; i++) {
		struct stage *s = survey->processes[i];

		if ((writing ? writes_to(s, pipe) : s->last.input.pipe == pipe) &&
		    (!best || stage_is_foreign(best)))
			best = s;
	}
	return best;
}

static struct stage *head_of(const struct survey *survey, struct stage *s)
{
	/* The limit is for pipes that form a ring. */
	for (size_t i = 0; i < survey->process_count; i++) {
		struct stage *writer = at_end(survey, s->last.input.pipe, true);

		if (!writer || writer->placed || at_end(survey, s->last.input.pipe, false) != s)
			break;
		s = writer;
	}
	return s;
}

/* Links s and all that is downstream of it at *tail, and returns the new tail. */
static struct stage **place(const struct survey *survey, struct stage *s, struct stage **tail)
{
	s->placed = true;
	*tail = s;
	tail = &s->next;
	for (size_t i = 0; i < s->last.output_count; i++) {
		struct stage *reader = at_end(survey, s->last.outputs[i].pipe, false);

		if (!reader || reader->placed)
			continue;
		reader->writer = s;
		reader->branch = s->last.output_count > 1;
		reader->depth = s->depth + reader->branch;
		tail = place(survey, reader, tail);
	}
	return tail;
}

static void describe(struct pipeline *p)
{
	struct buf programs = { 0 };

	EACH_STAGE(s, p) {
		if (stage_is_foreign(s))
			continue;
		if (!programs.len) {
			p->name = process_variable(s->pid, "PENSTOCK_NAME");
			p->folder = process_folder(s->pid);
			p->started = s->last.started;
		}
		buf_printf(&programs, "%s%s", programs.len ? "|" : "", s->last.program);
	}
	if (!p->name)
		p->name = xstrdup(buf_text(&programs));
	buf_free(&programs);
}

static bool is_wanted(const struct survey *survey, const char *name)
{
	for (size_t i = 0; i < survey->names.count; i++)
		if (!strcmp(survey->names.items[i], name))
			return true;
	return !survey->names.count;
}

static void free_pipeline(struct pipeline *p)
{
	free(p->name);
	free(p->label);
	free(p->folder);
	free(p);
}

static void add_pipeline(struct survey *survey, struct stage *head)
{
	struct pipeline *p = xalloc(sizeof(*p));
	struct pipeline **at = &survey->pipelines;

	place(survey, head, &p->head);
	describe(p);
	if (!p->started || !is_wanted(survey, p->name)) {
		free_pipeline(p);
		return;
	}
	while (*at && (*at)->started <= p->started)
		at = &(*at)->next;
	p->next = *at;
	*at = p;
}

/* Prometheus refuses a whole file in which two series have the same labels. */
static void label_pipelines(struct survey *survey)
{
	struct map taken = { 0 };

	EACH_PIPELINE(p, survey) {
		p->label = xstrdup(p->name);
		for (unsigned n = 2; map_get(&taken, span_of(p->label)); n++) {
			free(p->label);
			p->label = xprintf("%s#%u", p->name, n);
		}
		map_put(&taken, span_of(p->label))->value = p;
	}
	map_free(&taken, NULL);
}

/* With pipe 0, whether any output is blocked. */
static bool is_blocked(const struct stage *s, uint64_t pipe)
{
	for (size_t i = 0; i < s->last.output_count; i++)
		if (s->last.outputs[i].blocked && (!pipe || s->last.outputs[i].pipe == pipe))
			return true;
	return false;
}

static void sample(struct stage *s)
{
	if (stage_is_foreign(s))
		s->last.outputs[0].blocked = process_is_waiting_to_write(s->pid);
	else
		process_refresh(s);
	s->fed_blocked += s->writer && is_blocked(s->writer, s->last.input.pipe);
	s->blocked += is_blocked(s, 0);
	s->stalled += s->last.stalled != 0;
	s->suspended += process_is_suspended(s->pid);
}

/* Of what it gives out, or of what it takes in if that is more. */
static double rate(uint64_t in_before, uint64_t in, uint64_t out_before, uint64_t out, int64_t time)
{
	uint64_t taken = in > in_before ? in - in_before : 0;
	uint64_t given = out > out_before ? out - out_before : 0;

	return (double)(taken > given ? taken : given) * SECOND / (double)(time > 0 ? time : 1);
}

/* Waiting spreads upstream, so its cause is the stage that is waited for more than it waits. */
static void conclude(struct pipeline *p, int64_t time)
{
	int most = SAMPLES / 4;

	EACH_STAGE(s, p) {
		const struct stats *a = &s->first, *b = &s->last;

		s->record_rate = rate(a->in, b->in, a->out, b->out, time);
		s->byte_rate = rate(a->bytes_in, b->bytes_in, a->bytes_out, b->bytes_out, time);

		int own = stage_stoppage(s) ? SAMPLES + 1 : (int)s->fed_blocked - (int)s->blocked;

		if (own >= most) {
			most = own;
			p->holdup = s;
		}
	}
}

void survey_take(struct survey *survey, struct cli_list names, int64_t interval)
{
	*survey = (struct survey){ .names = names };
	process_find_all(survey);
	for (size_t i = 0; i < survey->process_count; i++) {
		struct stage *s = survey->processes[i];

		while (!stage_is_foreign(s) && !s->placed)
			add_pipeline(survey, head_of(survey, s));
	}
	label_pipelines(survey);

	int64_t began = clock_now();

	EACH_PIPELINE(p, survey)
		EACH_STAGE(s, p) {
			if (!stage_is_foreign(s))
				process_refresh(s);
			s->first = s->last;
		}
	for (int i = 1; survey->pipelines && i <= SAMPLES; i++) {
		clock_sleep(interval / SAMPLES);
		EACH_PIPELINE(p, survey)
			EACH_STAGE(s, p)
				sample(s);
	}
	EACH_PIPELINE(p, survey)
		conclude(p, clock_now() - began);
	survey->time = clock_wall();
}

void survey_free(struct survey *survey)
{
	for (struct pipeline *p; (p = survey->pipelines); free_pipeline(p))
		survey->pipelines = p->next;
	for (size_t i = 0; i < survey->process_count; i++) {
		io_close(&survey->processes[i]->memory);
		free(survey->processes[i]);
	}
	free(survey->processes);
}

bool survey_has(const struct survey *survey, const char *name)
{
	EACH_PIPELINE(p, survey)
		if (!strcmp(p->name, name))
			return true;
	return false;
}

bool stage_has_receipts(const struct stage *s)
{
	return s->last.input.state == JOINT_RECEIPTS;
}

uint64_t stage_pending(const struct stage *s)
{
	uint64_t taken = s->last.in + s->last.added;
	uint64_t settled = s->last.out + s->last.dropped + s->last.rejected;

	/* The counters are not read at one instant. */
	return taken > settled ? taken - settled : 0;
}

int64_t stage_backlog_age(const struct stage *s, const struct survey *survey)
{
	int64_t since = s->last.backlog_since;
	bool held = s->last.backlog_records || s->last.backlog_bytes;

	return held && since && since < survey->time ? survey->time - since : 0;
}

const char *stage_stoppage(const struct stage *s)
{
	if (s->suspended == SAMPLES)
		return "suspended";
	return s->stalled == SAMPLES ? "taking no input" : NULL;
}
