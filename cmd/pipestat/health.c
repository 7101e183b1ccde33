/* The report for a monitoring system: one line, and an exit status. */
#include <inttypes.h>

#include "base/units.h"
#include "report.h"

struct findings {
	struct buf critical, warning;
};

/* Begins another finding in list. */
static struct buf *about(struct buf *list, const struct pipeline *p, const struct stage *s)
{
	buf_printf(list, "; %s: %s ", p->label, s->last.program);
	return list;
}

static void examine(struct findings *f, const struct survey *survey, const struct limits *limits,
                    const struct pipeline *p, const struct stage *s)
{
	const struct stats *c = &s->last;
	int64_t age = stage_backlog_age(s, survey);

	if (stage_stoppage(s))
		buf_printf(about(&f->critical, p, s), "is %s", stage_stoppage(s));
	if (limits->backlog_age && age > limits->backlog_age)
		buf_printf(about(&f->critical, p, s), "has a backlog %s old",
		           units_duration(age).text);
	if (limits->backlog_bytes && c->backlog_bytes > limits->backlog_bytes)
		buf_printf(about(&f->critical, p, s), "has a backlog of %s",
		           units_size(c->backlog_bytes).text);
	if (c->rejected > limits->rejected)
		buf_printf(about(&f->warning, p, s), "has rejected %" PRIu64, c->rejected);
	if (*c->error && survey->time - c->error_time < limits->error_age)
		buf_printf(about(&f->warning, p, s), "said: %s", c->error);
}

enum health report_health(struct buf *out, const struct survey *survey, const struct limits *limits)
{
	struct findings f = { 0 };
	size_t running = 0;

	for (size_t i = 0; i < survey->names.count; i++)
		if (!survey_has(survey, survey->names.items[i]))
			buf_printf(&f.critical, "; %s is not running", survey->names.items[i]);
	if (!survey->pipelines && !survey->names.count)
		buf_add_text(&f.critical, "; no pipeline is running");
	EACH_PIPELINE(p, survey) {
		running++;
		EACH_STAGE(s, p)
			examine(&f, survey, limits, p, s);
	}

	enum health health = f.critical.len  ? HEALTH_CRITICAL
	                     : f.warning.len ? HEALTH_WARNING
	                                     : HEALTH_OK;

	buf_add_span(&f.critical, buf_span(&f.warning));
	/* To Nagios, a bar starts the performance data. */
	for (size_t i = 0; i < f.critical.len; i++)
		if (f.critical.data[i] == '|')
			f.critical.data[i] = ',';
	if (health == HEALTH_OK)
		buf_printf(out, "OK: %zu running\n", running);
	else
		buf_printf(out, "%s: %s\n", health == HEALTH_WARNING ? "WARNING" : "CRITICAL",
		           buf_text(&f.critical) + strlen("; "));
	buf_free(&f.critical);
	buf_free(&f.warning);
	return health;
}
