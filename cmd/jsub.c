/* jsub: replace each record by the results of a jq program. */
/* Needs: libjq */
#include "base/wire.h"
#include "flow/filter.h"
#include "text/jq_expr.h"

/* The most that is held of one record's results. */
#define HELD_MAX (4 * MIB)

struct jsub {
	struct expr *expr;
	bool unquote;
	struct record result;
	struct buf held, text, body;
};

/* The new body keeps the byte-order mark and the CR of the old one. */
static void emit(struct jsub *j, struct record *rec, struct span value)
{
	struct span old = rec->body, text = record_text(rec), name;
	struct span new = j->unquote ? json_text(value, &j->text) : value;

	if (text.len < old.len) {
		buf_clear(&j->body);
		buf_add_span(&j->body, span_between(old.data, text.data));
		buf_add_span(&j->body, new);
		buf_add_span(&j->body, span_between(span_end(text), span_end(old)));
		new = buf_span(&j->body);
	}
	/* Not record_set_body: the program is still reading the old body, which has to stay put. */
	record_init(&j->result, new);
	j->result.has_field = rec->has_field;
	for (size_t at = 0; record_next_header(rec, &at, &name, &value);)
		record_append(&j->result, name, value);
	filter_emit(&j->result);
}

static enum verdict rewrite(struct record *rec, void *arg)
{
	struct jsub *j = arg;
	struct span value;
	bool overflow = false;
	enum expr_result result = expr_first(j->expr, rec, &value);

	if (result == EXPR_NOT_JSON)
		return record_is_blank(rec) ? RECORD_PASS : filter_reject(rec, "not JSON");

	/* Nothing goes out until the program has succeeded, or a replayed reject would repeat it.
	 */
	buf_clear(&j->held);
	for (; result == EXPR_VALUE; result = expr_next(j->expr, &value)) {
		overflow |= j->held.len > HELD_MAX;
		if (value.len > RECORD_MAX)
			return filter_reject(rec, "a result is over 64 MiB");
		if (!overflow)
			wire_add_span(&j->held, value);
	}
	if (result == EXPR_END && !j->held.len)
		return RECORD_DROP;
	if (result == EXPR_END && overflow) {
		result = expr_first(j->expr, rec, &value);
		for (; result == EXPR_VALUE; result = expr_next(j->expr, &value))
			emit(j, rec, value);
	} else if (result == EXPR_END) {
		for (struct wire held = { buf_span(&j->held), false }; held.rest.len;)
			emit(j, rec, wire_span(&held));
	}
	return result == EXPR_END ? RECORD_CONSUMED : filter_reject(rec, "%s", expr_error(j->expr));
}

int main(int argc, char **argv)
{
	struct jsub j = { 0 };
	struct filter filter = { .each = rewrite, .arg = &j };
	struct expr_options how = { 0 };
	const struct cli_option options[] = {
		CLI_FLAG('r', "raw-output", &j.unquote, "write a string's text, with no quotes"),
		EXPR_OPTIONS(how),
		FILTER_RAW(filter),
		CLI_END,
	};
	const struct cli cli = {
		.name = "jsub",
		.usage = "[OPTION]... PROGRAM [FILE]...",
		.purpose = "Replace each record by the results of a jq program.",
		.example = "jsub 'del(.password) | .host = $headers.host' app.log",
		.options = options,
	};
	struct cli_list operands = cli_parse(argc, argv, &cli);

	j.expr = expr_compile(cli_shift(&operands, "PROGRAM"), &how);

	int status = filter_run(&filter, operands);

	expr_free(j.expr);
	record_free(&j.result);
	buf_free(&j.held);
	buf_free(&j.text);
	buf_free(&j.body);
	return status;
}
