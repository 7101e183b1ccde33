/* jhdr: set headers from the results of a jq expression. */
/* Needs: libjq */
#include <stdlib.h>

#include "base/stats.h"
#include "flow/filter.h"
#include "text/jq_expr.h"
#include "text/timestamp.h"

struct jhdr {
	struct expr *expr;
	struct span *names;
	size_t count;
	const char *fallback;
	struct timestamp_options time;
	struct buf text;
	uint64_t *not_json, *no_value, *failed;
};

static struct span text_of(struct jhdr *j, struct span value)
{
	if (json_type(value) != JSON_ARRAY && json_type(value) != JSON_OBJECT)
		return json_text(value, &j->text);
	j->text.len = 0;
	json_add_compact(&j->text, value);
	return buf_span(&j->text);
}

static void set(struct jhdr *j, struct record *rec, struct span name, struct span text)
{
	if (span_equal(name, SPAN(TIMESTAMP_HEADER)))
		timestamp_set(&j->time, rec, text);
	else
		record_set(rec, name, text);
}

static enum verdict label(struct record *rec, void *arg)
{
	struct jhdr *j = arg;
	struct span value;
	enum expr_result result = expr_first(j->expr, rec, &value);
	bool lacking = false;

	for (size_t i = 0; i < j->count; i++) {
		if (i && result == EXPR_VALUE)
			result = expr_next(j->expr, &value);

		bool known = result == EXPR_VALUE && json_type(value) != JSON_NULL;

		if (known || j->fallback)
			set(j, rec, j->names[i], known ? text_of(j, value) : span_of(j->fallback));
		lacking |= !known;
	}
	if (result == EXPR_NOT_JSON)
		*j->not_json += !record_is_blank(rec);
	else if (result != EXPR_FAILED)
		*j->no_value += lacking;
	else if (!(*j->failed)++)
		diag_warn("a record gives no value: %s", expr_error(j->expr));
	return RECORD_PASS;
}

int main(int argc, char **argv)
{
	struct jhdr j = { 0 };
	struct filter filter = { .each = label, .arg = &j, .sets_headers = true };
	struct expr_options how = { 0 };
	struct cli_list names = { 0 };
	const struct cli_option options[] = {
		CLI_LIST('n', "name", "NAME", &names, "the header for the next result"),
		CLI_TEXT('d', "default", "VALUE", &j.fallback, "set VALUE for null or no result"),
		TIMESTAMP_OPTIONS(j.time),
		EXPR_OPTIONS(how),
		FILTER_RAW(filter),
		CLI_END,
	};
	const struct cli cli = {
		.name = "jhdr",
		.usage = "[OPTION]... -n NAME... EXPR [FILE]...",
		.purpose = "Set headers from the results of a jq expression.",
		.example = "jhdr -n logType .type app.log",
		.options = options,
	};
	struct cli_list operands = cli_parse(argc, argv, &cli);
	bool has_time = false;

	if (!names.count && !j.time.format)
		die_usage("-n NAME is required");
	j.count = names.count ? names.count : 1;
	j.names = xalloc(j.count * sizeof(*j.names));
	for (size_t i = 0; i < j.count; i++) {
		j.names[i] = record_header_name(names.count ? names.items[i] : TIMESTAMP_HEADER);
		has_time |= span_equal(j.names[i], SPAN(TIMESTAMP_HEADER));
	}
	timestamp_prepare(&j.time, has_time);
	j.expr = expr_compile(cli_shift(&operands, "EXPR"), &how);
	j.not_json = stats_counter("not JSON", true);
	j.no_value = stats_counter("with no value", !j.fallback);
	j.failed = stats_counter("failed", true);

	int status = filter_run(&filter, operands);

	expr_free(j.expr);
	free(j.names);
	buf_free(&j.text);
	return status;
}
