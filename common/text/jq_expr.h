/*
 * A jq expression over records. The scanner answers a plain path, and libjq all else; a program
 * that uses this module needs libjq. Results come as JSON text, in which whatever the expression
 * only copied has the bytes that it had in the record. One thread uses an expression.
 */
#pragma once

#include "base/cli.h"
#include "text/json.h"
#include "text/record.h"

struct expr_options {
	struct cli_list args; /* names and values, in turn */
	bool text;            /* the input is the body as a string, whatever it holds */
	bool locate;          /* a string that is a value in the body comes as a span of the body */
};

#define EXPR_OPTIONS(o)                                                                            \
	CLI_PAIRS(0, "arg", "NAME VALUE", &(o).args, "set the variable $NAME to a string"),        \
		CLI_FLAG(0, "text", &(o).text, "take each body as one string, JSON or not")

enum expr_result {
	EXPR_VALUE,
	EXPR_END,
	EXPR_NOT_JSON,
	EXPR_FAILED, /* expr_error says why */
};

struct expr;

/* text and the options' args must outlast the expression. A mistake is a usage error. */
struct expr *expr_compile(const char *text, const struct expr_options *options);

/* The expression for one top-level member. */
struct expr *expr_of_key(const char *key);

/*
 * The first result for a record, and after each EXPR_VALUE the next. *value lasts until the next
 * call. The body must stay as it is meanwhile; $headers is read by expr_first.
 */
enum expr_result expr_first(struct expr *e, struct record *rec, struct span *value);
enum expr_result expr_next(struct expr *e, struct span *value);

const char *expr_error(struct expr *e);

void expr_free(struct expr *e);
