/* Needs: libjq */
#include "text/jq_expr.h"

#include <stdlib.h>

#include "text/jq_prelude.h"

struct expr {
	struct json_path *path; /* or else jq */
	char comparison;        /* '=' or '!' if the path is compared with operand */
	struct buf operand;
	jq_state *jq;
	bool text;
	struct prelude prelude;
	jv input;
	struct span json; /* what input was read from */
	struct buf result, error;
};

/* Keeps the first message, without the lines that would quote the prelude. */
static void note_compile_error(void *arg, jv message)
{
	static const char *const cuts[] = { "\n", " at <top-level>", " (Unix shell" };
	struct buf *error = arg;

	if (!error->len && jv_get_kind(message) == JV_KIND_STRING) {
		struct span text = values_bytes(message);

		if (span_starts(text, SPAN("jq: error: ")))
			text = span_skip(text, strlen("jq: error: "));
		for (size_t i = 0; i < COUNT_OF(cuts); i++) {
			const char *cut = memmem(text.data, text.len, cuts[i], strlen(cuts[i]));

			text = cut ? span_between(text.data, cut) : text;
		}
		buf_add_span(error, text);
	}
	jv_free(message);
}

static void out_of_memory(void *arg)
{
	(void)arg;
	die(STATUS_SYSTEM, "out of memory in a jq expression");
}

static jv variables(struct expr *e, struct cli_list args)
{
	jv named = jv_object();

	for (size_t i = 0; i + 1 < args.count; i += 2) {
		struct span value = span_of(args.items[i + 1]);

		if (!strcmp(args.items[i], "headers"))
			die_usage("--arg cannot set $headers, which holds each record's headers");
		if (json_utf8_prefix(value) < value.len)
			die_usage("the value of --arg %s is not UTF-8", args.items[i]);
		named = jv_object_set(named, jv_string(args.items[i]),
		                      values_string(&e->prelude.values, value));
	}
	return jv_object_set(
		jv_copy(named), jv_string("ARGS"),
		jv_object_set(jv_object_set(jv_object(), jv_string("positional"), jv_array()),
	                      jv_string("named"), named));
}

/* The scanner also answers the commonest test of all: PATH == "text", or != */
static bool compile_plain(struct expr *e, const char *text)
{
	const char *sign = strpbrk(text, "=!");

	if ((e->path = json_path_compile(text)) || !sign || sign[1] != '=')
		return e->path;

	struct span string = json_parse(span_of(sign + 2));
	char *left = span_dup(span_between(text, sign));

	if (json_type(string) == JSON_STRING && (e->path = json_path_compile(left))) {
		e->comparison = *sign;
		buf_add_span(&e->operand, json_text(string, &e->result));
	}
	free(left);
	return e->path;
}

struct expr *expr_compile(const char *text, const struct expr_options *options)
{
	struct expr *e = xalloc(sizeof(*e));
	struct buf program = { 0 };

	if (!text[strspn(text, " \t\r\n")])
		die_usage("the jq expression is empty");
	if (!options->text && compile_plain(e, text))
		return e;
	if (!(e->jq = jq_init()))
		out_of_memory(NULL);
	e->text = options->text;
	e->input = jv_null();
	e->prelude.values.locate = options->locate;
	jq_set_nomem_handler(e->jq, out_of_memory, NULL);
	jq_set_error_cb(e->jq, note_compile_error, &e->error);
	/* libjq takes it for granted that these are set once a program imports a module. */
	jq_set_attr(e->jq, jv_string("JQ_LIBRARY_PATH"),
	            jv_array_append(jv_array(), jv_string("~/.jq")));
	jq_set_attr(e->jq, jv_string("JQ_ORIGIN"), jv_string("."));
	jq_set_attr(e->jq, jv_string("PROGRAM_ORIGIN"), jv_string("."));
	prelude_attach(&e->prelude, e->jq);
	prelude_wrap(text, &program);
	if (!jq_compile_args(e->jq, buf_text(&program), variables(e, options->args)))
		die_usage("cannot compile '%.200s': %s", text, buf_text(&e->error));
	buf_free(&program);
	return e;
}

struct expr *expr_of_key(const char *key)
{
	struct expr *e = xalloc(sizeof(*e));

	e->path = json_path_of_key(span_of(key));
	return e;
}

/* Consumes message. */
static enum expr_result failed(struct expr *e, jv message)
{
	e->error.len = 0;
	if (jv_get_kind(message) == JV_KIND_STRING)
		buf_add_span(&e->error, values_bytes(message));
	else if (jv_is_valid(message))
		values_write(&e->prelude.values, message, true, &e->error);
	jv_free(message);
	return EXPR_FAILED;
}

static enum expr_result start(struct expr *e, struct record *rec, struct span *value)
{
	struct values *values = &e->prelude.values;

	e->json = e->text ? SPAN("") : json_parse(rec->body);
	if (!e->text && !e->json.len)
		return EXPR_NOT_JSON;
	values_forget(values);
	jv_free(e->input);
	e->input = e->text ? values_string(values, record_text(rec)) : values_read(values, e->json);
	if (!jv_is_valid(e->input))
		return failed(e, jv_invalid_get_msg(jv_copy(e->input)));
	e->prelude.record = rec;
	jq_start(e->jq, jv_copy(e->input), 0);
	return expr_next(e, value);
}

enum expr_result expr_first(struct expr *e, struct record *rec, struct span *value)
{
	if (!e->path)
		return start(e, rec, value);

	enum json_result found = json_find(rec->body, e->path, value);

	if (found == JSON_INVALID || found == JSON_MISMATCH)
		return found == JSON_INVALID ? EXPR_NOT_JSON : EXPR_FAILED;
	if (e->comparison) {
		bool equal = json_string_is(*value, buf_span(&e->operand));

		*value = equal == (e->comparison == '=') ? SPAN("true") : SPAN("false");
	} else if (found == JSON_ABSENT) {
		*value = SPAN("null");
	}
	return EXPR_VALUE;
}

/* Consumes the invalid value that libjq ended with. */
static enum expr_result finish(struct expr *e, jv last)
{
	if (jv_invalid_has_msg(jv_copy(last)))
		return failed(e, jv_invalid_get_msg(last));
	jv_free(last);
	if (!jq_halted(e->jq))
		return EXPR_END;

	/* halt leaves no message, and halt_error does. */
	jv message = jq_get_error_message(e->jq);

	return jv_is_valid(message) ? failed(e, message) : EXPR_END;
}

enum expr_result expr_next(struct expr *e, struct span *value)
{
	if (e->path)
		return EXPR_END;

	jv result = jq_next(e->jq);
	bool written = true;

	if (!jv_is_valid(result))
		return finish(e, result);
	*value = jv_identical(jv_copy(result), jv_copy(e->input)) ? e->json : SPAN("");
	if (!value->len)
		*value = values_source(&e->prelude.values, result);
	if (!value->len) {
		buf_clear(&e->result);
		written = values_write(&e->prelude.values, result, false, &e->result);
		*value = buf_span(&e->result);
	}
	jv_free(result);
	if (!written)
		return failed(
			e, jv_string_fmt("a result is nested more than %d deep", VALUE_DEPTH_MAX));
	return EXPR_VALUE;
}

const char *expr_error(struct expr *e)
{
	return e->path ? "the path leads into a value of the wrong type" : buf_text(&e->error);
}

void expr_free(struct expr *e)
{
	if (!e)
		return;
	if (e->jq) {
		jq_teardown(&e->jq);
		jv_free(e->input);
		prelude_free(&e->prelude);
	}
	json_path_free(e->path);
	buf_free(&e->operand);
	buf_free(&e->result);
	buf_free(&e->error);
	free(e);
}
