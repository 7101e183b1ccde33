/* The reports for programs: the same figures as JSON, and in Prometheus's text format. */
#include <inttypes.h>

#include "base/clock.h"
#include "report.h"
#include "text/json.h"

struct figure {
	const char *key;    /* in JSON */
	const char *metric; /* after "penstock_"; a counter's ends in "_total" */
	const char *help;
	uint64_t value;
};

struct figures {
	struct figure all[14];
};

static struct figures figures_of(const struct survey *survey, const struct stage *s)
{
	const struct stats *c = &s->last;

	return (struct figures){ {
		{ "in", "records_in_total", "Records taken in.", c->in },
		{ "added", "records_added_total", "Records made, or left by an earlier run.",
		  c->added },
		{ "out", "records_out_total", "Records passed on or delivered.", c->out },
		{ "dropped", "records_dropped_total", "Records dropped by a rule.", c->dropped },
		{ "rejected", "records_rejected_total", "Records sent to the rejects.",
		  c->rejected },
		{ "pending", "records_pending", "Records still inside the stage.",
		  stage_pending(s) },
		{ "bytes_in", "bytes_in_total", "Bytes taken in.", c->bytes_in },
		{ "bytes_out", "bytes_out_total", "Bytes passed on or delivered.", c->bytes_out },
		{ "backlog_records", "backlog_records", "Records stored and undelivered.",
		  c->backlog_records },
		{ "backlog_bytes", "backlog_bytes", "Bytes stored and undelivered.",
		  c->backlog_bytes },
		{ "backlog_seconds", "backlog_age_seconds", "Age of the oldest undelivered record.",
		  (uint64_t)(stage_backlog_age(s, survey) / SECOND) },
		{ "started", "start_time_seconds", "When the stage started.",
		  (uint64_t)(c->started / SECOND) },
		{ "error_time", "last_error_time_seconds", "When it last reported trouble, or 0.",
		  (uint64_t)(c->error_time / SECOND) },
		{ "stalled", "stalled", "1 if it is suspended, or refuses input.",
		  stage_stoppage(s) != NULL },
	} };
}

#define EACH_FIGURE(f, figures)                                                                    \
	for (const struct figure *f = (figures).all; f < (figures).all + COUNT_OF((figures).all);  \
	     f++)

/* With no control bytes in the text, Prometheus quotes a label as JSON does a string. */
static void add_quoted(struct buf *out, const char *before, const char *text)
{
	buf_add_text(out, before);
	json_add_string(out, span_of(text));
}

static const char *truth(bool value)
{
	return value ? "true" : "false";
}

static void add_json_stage(struct buf *out, const struct survey *survey, const struct pipeline *p,
                           const struct stage *s)
{
	const struct stats *c = &s->last;
	struct figures figures = figures_of(survey, s);

	add_quoted(out, "{\"program\":", c->program);
	buf_printf(out, ",\"pid\":%d,\"writer\":", s->pid);
	if (s->writer)
		buf_printf(out, "%d", s->writer->pid);
	else
		buf_add_text(out, "null");
	buf_printf(out, ",\"foreign\":%s,\"receipts\":%s,\"holdup\":%s", truth(stage_is_foreign(s)),
	           truth(stage_has_receipts(s)), truth(s == p->holdup));
	if (!stage_is_foreign(s)) {
		buf_printf(out, ",\"records_per_second\":%.1f,\"bytes_per_second\":%.1f",
		           s->record_rate, s->byte_rate);
		EACH_FIGURE(f, figures)
			buf_printf(out, ",\"%s\":%" PRIu64, f->key, f->value);
		add_quoted(out, ",\"error\":", c->error);
		buf_add_text(out, ",\"counters\":{");
		for (size_t i = 0; i < c->counter_count; i++) {
			add_quoted(out, i ? "," : "", c->counters[i].name);
			buf_printf(out, ":%" PRIu64, c->counters[i].value);
		}
		buf_add_byte(out, '}');
	}
	buf_add_byte(out, '}');
}

void report_json(struct buf *out, const struct survey *survey)
{
	buf_printf(out, "{\"time\":%" PRId64 ",\"pipelines\":[", survey->time / SECOND);
	EACH_PIPELINE(p, survey) {
		add_quoted(out, "{\"name\":", p->label);
		add_quoted(out, ",\"folder\":", p->folder ? p->folder : "");
		buf_add_text(out, ",\"stages\":[");
		EACH_STAGE(s, p) {
			add_json_stage(out, survey, p, s);
			buf_add_text(out, s->next ? "," : "");
		}
		buf_add_text(out, p->next ? "]}," : "]}");
	}
	buf_add_text(out, "]}\n");
}

static void add_heading(struct buf *out, const char *metric, const char *help)
{
	buf_printf(out, "# HELP penstock_%s %s\n# TYPE penstock_%s %s\n", metric, help, metric,
	           strstr(metric, "_total") ? "counter" : "gauge");
}

/* Leaves the labels open. Stages are numbered, since a pid would start a new series at each
 * restart. */
static void begin_sample(struct buf *out, const char *metric, const struct pipeline *p,
                         const struct stage *stage)
{
	unsigned number = 1;

	for (const struct stage *s = p->head; s != stage; s = s->next)
		number++;
	buf_printf(out, "penstock_%s", metric);
	add_quoted(out, "{pipeline=", p->label);
	buf_printf(out, ",stage=\"%u\"", number);
	add_quoted(out, ",program=", stage->last.program);
}

static void add_up(struct buf *out, const struct survey *survey)
{
	const struct cli_list *names = &survey->names;

	add_heading(out, "up", "1 if the pipeline is running.");
	EACH_PIPELINE(p, survey) {
		add_quoted(out, "penstock_up{pipeline=", p->label);
		buf_add_text(out, "} 1\n");
	}
	for (size_t i = 0; i < names->count; i++) {
		if (survey_has(survey, names->items[i]))
			continue;
		add_quoted(out, "penstock_up{pipeline=", names->items[i]);
		buf_add_text(out, "} 0\n");
	}
}

#define EVERY_STAGE(s, p, survey)                                                                  \
	EACH_PIPELINE(p, survey)                                                                   \
		EACH_STAGE(s, p)

void report_prometheus(struct buf *out, const struct survey *survey)
{
	const struct figures kinds = figures_of(survey, &(struct stage){ 0 });

	add_up(out, survey);
	EACH_FIGURE(f, kinds) {
		add_heading(out, f->metric, f->help);
		EVERY_STAGE(s, p, survey) {
			if (stage_is_foreign(s))
				continue;
			begin_sample(out, f->metric, p, s);
			buf_printf(out, "} %" PRIu64 "\n",
			           figures_of(survey, s).all[f - kinds.all].value);
		}
	}
	add_heading(out, "receipts", "1 if the joint before the stage carries receipts.");
	EVERY_STAGE(s, p, survey) {
		begin_sample(out, "receipts", p, s);
		buf_printf(out, "} %d\n", stage_has_receipts(s));
	}
	add_heading(out, "holdup", "1 if the stage is holding the pipeline up.");
	EVERY_STAGE(s, p, survey) {
		begin_sample(out, "holdup", p, s);
		buf_printf(out, "} %d\n", s == p->holdup);
	}
	add_heading(out, "events_total", "The program's own counters.");
	EVERY_STAGE(s, p, survey) {
		for (size_t i = 0; i < s->last.counter_count; i++) {
			begin_sample(out, "events_total", p, s);
			add_quoted(out, ",event=", s->last.counters[i].name);
			buf_printf(out, "} %" PRIu64 "\n", s->last.counters[i].value);
		}
	}
}
