/* Needs: libjq */
#include "text/jq_expr.h"

#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>

#include "text/jq_prelude.h"

struct expr {
	struct json_path *path; /* or else program */
	char comparison;        /* '=' or '!' if the path is compared with operand */
	struct buf operand;
	const char *program;
	struct expr_options options;
	jq_state *quick, *exact; /* the two forms of prelude_wrap */
	jq_state *jq;            /* the one that is running */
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

/*
 * libjq's builtins meet some data with a failed assertion, and % with an overflow. That must cost
 * one record, and not stop a stream at the same place after every restart. jq_start clears up what
 * the builtin left.
 */
static _Thread_local sigjmp_buf *rescue;

static void on_fault(int number)
{
	if (rescue)
		siglongjmp(*rescue, 1);
	signal(number, SIG_DFL);
	raise(number);
}

static jv next_result(jq_state *jq)
{
	sigjmp_buf here;
	jv result;

	rescue = &here;
	if (sigsetjmp(here, 0))
		result = jv_invalid_with_msg(
			jv_string("an assertion failed in libjq, or a division overflowed"));
	else
		result = jq_next(jq);
	rescue = NULL;
	return result;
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

static jq_state *compile(struct expr *e, bool exact)
{
	jq_state *jq = jq_init();
	struct buf program = { 0 };

	if (!jq)
		out_of_memory(NULL);
	jq_set_nomem_handler(jq, out_of_memory, NULL);
	jq_set_error_cb(jq, note_compile_error, &e->error);
	/* libjq takes it for granted that these are set once a program imports a module. */
	jq_set_attr(jq, jv_string("JQ_LIBRARY_PATH"),
	            jv_array_append(jv_array(), jv_string("~/.jq")));
	jq_set_attr(jq, jv_string("JQ_ORIGIN"), jv_string("."));
	jq_set_attr(jq, jv_string("PROGRAM_ORIGIN"), jv_string("."));
	prelude_attach(&e->prelude, jq);
	prelude_wrap(e->program, exact, &program);
	e->error.len = 0;
	if (!jq_compile_args(jq, buf_text(&program), variables(e, e->options.args)))
		die_usage("cannot compile '%.200s': %s", e->program, buf_text(&e->error));
	buf_free(&program);
	return jq;
}

struct expr *expr_compile(const char *text, const struct expr_options *options)
{
	const struct sigaction action = { .sa_handler = on_fault, .sa_flags = SA_NODEFER };
	struct expr *e = xalloc(sizeof(*e));

	if (!text[strspn(text, " \t\r\n")])
		die_usage("the jq expression is empty");
	if (!options->text && compile_plain(e, text))
		return e;
	sigaction(SIGABRT, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	e->program = text;
	e->options = *options;
	e->prelude.values.locate = options->locate;
	if (prelude_makes_numbers(text))
		e->exact = compile(e, true);
	else
		e->quick = compile(e, false);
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

	e->json = e->options.text ? SPAN("") : json_parse(rec->body);
	if (!e->options.text && !e->json.len)
		return EXPR_NOT_JSON;
	values_forget(values);
	jv_free(e->input);
	e->input = e->options.text ? values_string(values, record_text(rec))
	                           : values_read(values, e->json);
	if (!jv_is_valid(e->input))
		return failed(e, jv_invalid_get_msg(jv_copy(e->input)));
	e->prelude.record = rec;
	e->jq = e->quick;
	if (!e->quick || values_collide(values))
		e->jq = e->exact = e->exact ? e->exact : compile(e, true);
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

	/* libjq 1.6 frees the message again at every later start, unless another replaces it. */
	jq_start(e->jq, jv_null(), 0);
	jq_halt(e->jq, jv_invalid(), jv_invalid());
	return jv_is_valid(message) ? failed(e, message) : EXPR_END;
}

enum expr_result expr_next(struct expr *e, struct span *value)
{
	if (e->path)
		return EXPR_END;

	jv result = next_result(e->jq);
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
	jq_teardown(&e->quick);
	jq_teardown(&e->exact);
	jv_free(e->input);
	prelude_free(&e->prelude);
	json_path_free(e->path);
	buf_free(&e->operand);
	buf_free(&e->result);
	buf_free(&e->error);
	free(e);
}
