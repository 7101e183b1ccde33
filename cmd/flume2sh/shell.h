/* Building shell text. Whatever comes from the conf goes through shell_quote or shell_name. */
#pragma once

#include "pool.h"

/* One word that means exactly text. */
const char *shell_quote(const char *text);

/* A component's name, in a form that can name a function, a file or a cursor. One-to-one. */
const char *shell_name(const char *name);

/* The word for a file in the script's state folder. */
const char *shell_state(const char *name, const char *suffix);

/* Text that cannot break out of a comment. */
const char *shell_comment(const char *text);

/* What shellcheck would take for slips in the words quoted so far, such as SC2016. */
extern struct list shell_false_alarms;

/* Zeroed, it is empty. */
struct pipeline {
	struct list before; /* lines of shell that come first */
	struct list stages; /* each a list of pieces of shell text, which lines break between */
	bool foreign;       /* the last stage writes lines that could be taken for headers */
	bool may_end;       /* by itself, with nothing wrong */
};

/* Starts a stage. command is shell text. */
void pipe_stage(struct pipeline *p, const char *command);

/* The same for a program that takes --raw, and can so follow a foreign stage. */
void pipe_filter(struct pipeline *p, const char *program);

/* Starts the pipeline with a command that is not Penstock's. */
void pipe_foreign_source(struct pipeline *p, const char *command);

/* Adds shell text to the last stage. */
#define pipe_text(p, ...) pipe_piece(p, text_of(__VA_ARGS__))
void pipe_piece(struct pipeline *p, const char *piece);

/* Adds an option and its quoted value, unless that is NULL. */
void pipe_option(struct pipeline *p, const char *option, const char *value);

/* Adds a quoted operand, after "--" if it could be taken for an option. */
void pipe_operand(struct pipeline *p, const char *value);

void pipe_append(struct pipeline *p, const struct pipeline *more);

/* On one line, as for a branch of fanout. */
const char *pipe_flat(const struct pipeline *p);

/* As the body of a function. */
void pipe_print(const struct pipeline *p);
