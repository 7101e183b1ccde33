#include "report.h"

#include <stdlib.h>

#include "base/map.h"

const char *report_file;
bool report_mistakes_only;

static struct list findings;
static struct map seen;

void report_text(enum level level, unsigned line, const char *text)
{
	if (report_mistakes_only && level == LEVEL_CHANGE)
		return;
	if (report_mistakes_only && level == LEVEL_ERROR)
		level = LEVEL_MISTAKE;

	const char *label = level == LEVEL_ERROR  ? "error"
	                    : level == LEVEL_NOTE ? "note"
	                                          : "warning";

	text = text_of("%s%s: %s: %s", report_file, line ? text_of(":%u", line) : "", label, text);

	struct map_entry *entry = map_put(&seen, span_of(text));

	if (entry->value)
		return;
	struct finding *finding = entry->value = pool_alloc(sizeof(*finding));

	*finding = (struct finding){ level, line, findings.count, text };
	list_add(&findings, finding);
}

static int by_line(const void *left, const void *right)
{
	const struct finding *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->line != b->line)
		return a->line < b->line ? -1 : 1;
	return a->order < b->order ? -1 : 1;
}

struct list report_findings(void)
{
	if (findings.count)
		qsort((void *)findings.items, findings.count, sizeof(void *), by_line);
	return findings;
}

bool report_reaches(enum level level)
{
	LIST_EACH(const struct finding, finding, findings)
		if (finding->level >= level)
			return true;
	return false;
}

void report_show(enum level level)
{
	LIST_EACH(const struct finding, finding, report_findings())
		if (finding->level >= level)
			diag_note("%s", finding->text);
}
