/* jcase: rewrite the casing of strings in JSON records, and no other byte. */
/* Needs: libjq */
#include <stdlib.h>

#include "base/stats.h"
#include "casing.h"
#include "flow/filter.h"
#include "text/jq_expr.h"

struct jcase {
	struct expr **fields;
	size_t field_count;
	struct casing *casing;
	struct buf strings; /* spans of the current body */
	struct buf patch;
	uint64_t *not_json, *no_string, *not_utf8, *failed;
};

/* Adds the strings that field selects: all of them or, if it fails half-way, none. */
static enum expr_result collect(struct jcase *j, struct expr *field, struct record *rec)
{
	size_t before = j->strings.len;
	struct span value;
	enum expr_result result = expr_first(field, rec, &value);

	for (; result == EXPR_VALUE; result = expr_next(field, &value))
		if (*value.data == '"' &&
		    (uintptr_t)value.data - (uintptr_t)rec->body.data < rec->body.len)
			buf_add(&j->strings, &value, sizeof(value));
	if (result == EXPR_FAILED) {
		j->strings.len = before;
		if (!(*j->failed)++)
			diag_warn("a record passes unchanged: %s", expr_error(field));
	}
	return result;
}

static struct span respelled(struct jcase *j, struct span string)
{
	struct span result;

	if (casing_apply(j->casing, string, &result))
		return result;
	++*j->not_utf8;
	return string;
}

static int by_place(const void *a, const void *b)
{
	const char *x = ((const struct span *)a)->data, *y = ((const struct span *)b)->data;

	return (x > y) - (x < y);
}

/* One patch runs from the first string to the last. */
static void patch_many(struct jcase *j, struct record *rec, struct span *strings, size_t count)
{
	qsort(strings, count, sizeof(*strings), by_place);

	const char *done = strings->data;

	buf_clear(&j->patch);
	for (size_t i = 0; i < count; i++) {
		if (strings[i].data < done)
			continue;
		buf_add_span(&j->patch, span_between(done, strings[i].data));
		buf_add_span(&j->patch, respelled(j, strings[i]));
		done = span_end(strings[i]);
	}
	record_patch(rec, span_between(strings->data, done), buf_span(&j->patch));
}

static enum verdict jcase_one(struct record *rec, void *arg)
{
	struct jcase *j = arg;
	bool failed = false;

	j->strings.len = 0;
	for (size_t i = 0; i < j->field_count; i++) {
		enum expr_result result = collect(j, j->fields[i], rec);

		if (result == EXPR_NOT_JSON) {
			*j->not_json += !record_is_blank(rec);
			return RECORD_PASS;
		}
		failed |= result == EXPR_FAILED;
	}

	struct span *strings = (struct span *)j->strings.data;
	size_t count = j->strings.len / sizeof(*strings);

	if (count == 1)
		record_patch(rec, *strings, respelled(j, *strings));
	else if (count)
		patch_many(j, rec, strings, count);
	else if (!failed)
		++*j->no_string;
	return RECORD_PASS;
}

int main(int argc, char **argv)
{
	struct jcase j = { 0 };
	struct filter filter = { .each = jcase_one, .arg = &j };
	struct cli_list fields = { 0 };
	const char *style = NULL;
	const struct cli_option options[] = {
		CLI_LIST('f', "field", "FIELD", &fields,
		         "a top-level key, or a jq path such as .user.kind; may be repeated"),
		CLI_TEXT('o', "output", "CASE", &style,
		         "camel, pascal, snake, kebab, constant, lower or upper"),
		FILTER_RAW(filter),
		CLI_END,
	};
	const struct cli cli = {
		.name = "jcase",
		.usage = "-f FIELD... -o CASE [FILE]...",
		.purpose = "Rewrite the casing of strings in JSON records, and no other byte.",
		.example = "tail -F app.log | jcase -f type -o camel",
		.options = options,
	};
	struct cli_list files = cli_parse(argc, argv, &cli);

	if (!fields.count)
		die_usage("-f FIELD is required");
	if (!style)
		die_usage("-o CASE is required");
	j.casing = casing_open(style);
	j.field_count = fields.count;
	j.fields = xalloc(fields.count * sizeof(struct expr *));
	for (size_t i = 0; i < fields.count; i++) {
		const char *field = fields.items[i];

		j.fields[i] = *field == '.' ? expr_compile(field,
		                                           &(struct expr_options){ .locate = true })
		                            : expr_of_key(field);
	}
	j.not_json = stats_counter("not JSON", true);
	j.no_string = stats_counter("with no such string", true);
	j.not_utf8 = stats_counter("not UTF-8", true);
	j.failed = stats_counter("failed", true);

	int status = filter_run(&filter, files);

	for (size_t i = 0; i < fields.count; i++)
		expr_free(j.fields[i]);
	free(j.fields);
	casing_free(j.casing);
	buf_free(&j.strings);
	buf_free(&j.patch);
	return status;
}
