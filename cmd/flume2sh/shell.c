#include "shell.h"

#include <ctype.h>
#include <stdio.h>

#define WIDTH 96
#define TAB 8

struct list shell_false_alarms;

static void note_false_alarms(const char *text)
{
	static const struct {
		const char *pattern, *code;
	} alarms[] = {
		{ "*[$`]*", "SC2016" },
		{ "*\\\\ *\\\\'*", "SC1003" },
		{ "*\r*", "SC1017" },
		{ "~*", "SC2088" },
		{ "*\n*", "SC1078,SC1079" },
		{ "*\\\\\n*", "SC1004" },
		{ "*\xe2\x80[\x98\x99\x9c\x9d]*", "SC1111,SC1112" },
	};

	for (size_t i = 0; i < COUNT_OF(alarms); i++)
		if (text_among(text, alarms[i].pattern))
			list_add_new(&shell_false_alarms, alarms[i].code);
}

const char *shell_quote(const char *text)
{
	struct buf out = { 0 };

	if (*text && !text_among(text, "*[!A-Za-z0-9_.,:/=+@%-]* do done then fi esac"))
		return text;
	note_false_alarms(text);
	if (strchr(text, '\'') && !strpbrk(text, "$`\\\""))
		return text_of("\"%s\"", text);
	for (; *text; text++) {
		if (*text == '\'')
			buf_add_text(&out, "'\\''");
		else
			buf_add_byte(&out, *text);
	}
	return text_of("'%s'", text_take(&out));
}

const char *shell_name(const char *name)
{
	struct buf out = { 0 };

	for (const char *p = name; *p; p++) {
		if (isalnum((unsigned char)*p) || *p == '_' ||
		    (*p == '-' && isalnum((unsigned char)p[1])))
			buf_add_byte(&out, *p);
		else
			buf_printf(&out, "--%02x", (unsigned char)*p);
	}
	return text_take(&out);
}

const char *shell_state(const char *name, const char *suffix)
{
	return text_of("\"$state/%s%s\"", shell_name(name), suffix);
}

const char *shell_comment(const char *text)
{
	struct buf out = { 0 };

	for (; *text; text++)
		buf_add_byte(&out, iscntrl((unsigned char)*text) ? '?' : *text);
	return text_take(&out);
}

static void add_stage(struct pipeline *p, const char *command)
{
	list_add(&p->stages, pool_alloc(sizeof(struct list)));
	pipe_piece(p, command);
}

void pipe_stage(struct pipeline *p, const char *command)
{
	if (p->foreign) {
		pipe_filter(p, "sethdr");
		pipe_piece(p, "--strip");
	}
	add_stage(p, command);
}

/* It may idle long after its reader has died, so the pipeline must not wait for it. */
void pipe_foreign_source(struct pipeline *p, const char *command)
{
	add_stage(p, text_of("(%s &)", command));
	p->foreign = p->may_end = true;
}

void pipe_filter(struct pipeline *p, const char *program)
{
	add_stage(p, p->foreign ? text_of("%s --raw", program) : program);
	p->foreign = false;
}

void pipe_piece(struct pipeline *p, const char *piece)
{
	list_add(p->stages.items[p->stages.count - 1], piece);
}

void pipe_option(struct pipeline *p, const char *option, const char *value)
{
	if (value)
		pipe_text(p, "%s %s", option, shell_quote(value));
}

void pipe_operand(struct pipeline *p, const char *value)
{
	if (*value == '-' && !list_has(*(struct list *)p->stages.items[p->stages.count - 1], "--"))
		pipe_piece(p, "--");
	pipe_piece(p, shell_quote(value));
}

void pipe_append(struct pipeline *p, const struct pipeline *more)
{
	LIST_EACH(struct list, stage, more->stages)
		list_add(&p->stages, stage);
}

const char *pipe_flat(const struct pipeline *p)
{
	struct list stages = { 0 };

	LIST_EACH(struct list, stage, p->stages)
		list_add(&stages, list_join(*stage, " "));
	return list_join(stages, " | ");
}

static void print_stage(struct list pieces, int depth)
{
	/* A fanout is easiest to read with a branch to a line. */
	bool listed = text_starts(pieces.items[0], "fanout");
	int column = 0;

	LIST_EACH(const char, piece, pieces) {
		if (!column)
			column = depth * TAB + printf("%.*s%s", depth, "\t\t", piece) - depth;
		else if (listed || column + (int)strlen(piece) >= WIDTH)
			column = (depth + 1) * TAB +
			         printf(" \\\n%.*s%s", depth + 1, "\t\t\t", piece) - depth - 4;
		else
			column += printf(" %s", piece);
	}
}

void pipe_print(const struct pipeline *p)
{
	LIST_EACH(const char, line, p->before)
		printf("\t%s\n", line);
	for (size_t i = 0; i < p->stages.count; i++) {
		print_stage(*(struct list *)p->stages.items[i], i ? 2 : 1);
		puts(i + 1 < p->stages.count ? " |" : "");
	}
}
