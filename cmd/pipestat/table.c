/* The report for people. */
#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"
#include "report.h"

#define NAME_WIDTH 19
#define FIGURES " %3s %6s %10s %6s %6s %5s %5s %5s\n"

/* At most width characters, which is 5 or more. */
static struct units_text count(uint64_t number, int width)
{
	struct units_text out;
	double scaled = (double)number;
	int len = snprintf(out.text, sizeof(out.text), "%" PRIu64, number);

	for (const char *unit = "kMGTPE"; len > width && *unit; unit++) {
		scaled /= 1000;
		len = snprintf(out.text, sizeof(out.text), "%.*f%c", scaled < 99.9, scaled, *unit);
		len += scaled >= 999.5 ? width : 0;
	}
	return out;
}

static struct units_text age(int64_t duration)
{
	return duration < SECOND ? (struct units_text){ "0 s" }
	                         : units_duration(duration / SECOND * SECOND);
}

static void add_row(struct buf *out, const struct stage *s)
{
	const struct stats *c = &s->last;
	int indent = 2 * (int)(s->depth - s->branch);
	const char *joint = s->branch ? "+ | " : s->writer ? "| " : "  ";
	int room = NAME_WIDTH - indent - (int)strlen(joint);
	const char *receipts = !s->writer ? "-" : stage_has_receipts(s) ? "yes" : "no";

	buf_printf(out, "%*s%s%-*s%7d", indent, "", joint, room > 0 ? room : 0, c->program, s->pid);
	if (stage_is_foreign(s))
		buf_printf(out, " %3s\n", receipts);
	else
		buf_printf(out, FIGURES, receipts, count((uint64_t)s->record_rate, 6).text,
		           units_size((uint64_t)s->byte_rate).text, count(c->in, 6).text,
		           count(c->out, 6).text, count(c->dropped, 5).text,
		           count(c->rejected, 5).text, count(stage_pending(s), 5).text);
}

static void add_remarks(struct buf *out, const struct survey *survey, const struct pipeline *p,
                        const struct stage *s)
{
	const struct stats *c = &s->last;
	int indent = 2 * (int)s->depth + 6;
	struct buf counts = { 0 };

	if (s == p->holdup)
		buf_printf(out, "%*sHOLDING THINGS UP: %s\n", indent, "",
		           stage_stoppage(s) ? stage_stoppage(s) : "slower than its input");
	if (c->backlog_records || c->backlog_bytes)
		buf_printf(out, "%*sbacklog: %" PRIu64 " records, %s, oldest %s\n", indent, "",
		           c->backlog_records, units_size(c->backlog_bytes).text,
		           age(stage_backlog_age(s, survey)).text);
	if (c->added)
		buf_printf(&counts, ", %" PRIu64 " added", c->added);
	for (const struct stats_counter *n = c->counters; n < c->counters + c->counter_count; n++)
		if (n->value)
			buf_printf(&counts, ", %" PRIu64 " %s", n->value, n->name);
	if (counts.len)
		buf_printf(out, "%*s%s\n", indent, "", buf_text(&counts) + strlen(", "));
	if (*c->error)
		buf_printf(out, "%*serror %s ago: %s\n", indent, "",
		           age(survey->time - c->error_time).text, c->error);
	buf_free(&counts);
}

void report_table(struct buf *out, const struct survey *survey)
{
	EACH_PIPELINE(p, survey) {
		buf_printf(out, "%s%s: up %s, in %s\n", p == survey->pipelines ? "" : "\n",
		           p->label, age(survey->time - p->started).text,
		           p->folder ? p->folder : "?");
		buf_printf(out, "%-*s%7s" FIGURES, NAME_WIDTH, "  STAGE", "PID", "ACK", "REC/S",
		           "BYTES/S", "IN", "OUT", "DROP", "REJ", "PEND");
		EACH_STAGE(s, p) {
			add_row(out, s);
			add_remarks(out, survey, p, s);
		}
	}
	for (size_t i = 0; i < survey->names.count; i++)
		if (!survey_has(survey, survey->names.items[i]))
			buf_printf(out, "%s: not running\n", survey->names.items[i]);
	if (!survey->pipelines && !survey->names.count)
		buf_add_text(out, "no pipeline is running\n");
}
