/* jkeep: pass on the records for which a jq expression is true, or those that are JSON objects. */
/* Needs: libjq */
#include <sys/stat.h>

#include "base/stats.h"
#include "flow/filter.h"
#include "text/jq_expr.h"

struct jkeep {
	struct expr *expr; /* or NULL */
	bool invert;
	uint64_t *unfit;
};

static enum verdict keep_if(const struct jkeep *k, bool chosen)
{
	return chosen != k->invert ? RECORD_PASS : RECORD_DROP;
}

static enum verdict keep_object(struct record *rec, void *arg)
{
	struct jkeep *k = arg;
	bool is_object = json_type(json_parse(rec->body)) == JSON_OBJECT;

	*k->unfit += !is_object && !record_is_blank(rec);
	return keep_if(k, is_object);
}

static enum verdict keep_true(struct record *rec, void *arg)
{
	struct jkeep *k = arg;
	struct span value;
	enum expr_result result = expr_first(k->expr, rec, &value);

	while (result == EXPR_VALUE &&
	       (json_type(value) == JSON_NULL || json_type(value) == JSON_FALSE))
		result = expr_next(k->expr, &value);
	if (result == EXPR_FAILED)
		return filter_reject(rec, "%s", expr_error(k->expr));
	*k->unfit += result == EXPR_NOT_JSON && !record_is_blank(rec);
	return keep_if(k, result == EXPR_VALUE);
}

/* A name such as app.log or ./log, but not .level or length, whatever files there are. */
static bool names_file(const char *text)
{
	struct stat status;

	return strpbrk(text + (*text == '.'), "./") && !stat(text, &status) &&
	       S_ISREG(status.st_mode);
}

int main(int argc, char **argv)
{
	struct jkeep k = { 0 };
	struct filter filter = { .each = keep_object, .arg = &k };
	struct expr_options how = { 0 };
	bool objects = false;
	const struct cli_option options[] = {
		CLI_FLAG('v', "invert", &k.invert, "pass on the other records"),
		CLI_FLAG('o', "objects", &objects, "there is no EXPR: every operand is a FILE"),
		EXPR_OPTIONS(how),
		FILTER_RAW(filter),
		CLI_END,
	};
	const struct cli cli = {
		.name = "jkeep",
		.usage = "[OPTION]... [EXPR [FILE]...]\n[OPTION]... --objects [FILE]...",
		.purpose = "Pass on the records for which a jq expression is true or, with none, "
			   "those "
			   "that are JSON objects.",
		.example = "jkeep '.level == \"error\"' app.log",
		.options = options,
	};
	struct cli_list operands = cli_parse(argc, argv, &cli);

	if (operands.count && !objects) {
		const char *text = cli_shift(&operands, "EXPR");

		if (!operands.count && names_file(text))
			die_usage("'%s' is a file; to read it with no expression, use --objects",
			          text);
		k.expr = expr_compile(text, &how);
		filter.each = keep_true;
	} else if (how.text || how.args.count) {
		die_usage("--arg and --text need an expression");
	}
	k.unfit = stats_counter(k.expr ? "not JSON" : "not JSON objects", !k.invert);

	int status = filter_run(&filter, operands);

	expr_free(k.expr);
	return status;
}
