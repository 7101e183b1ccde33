#include "base/diag.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/io.h"
#include "base/stats.h"

const char *diag_program = "penstock";
bool diag_verbose;

enum kind {
	NOTE,
	TROUBLE,
	USAGE,
};

bool diag_on_screen(void)
{
	const char *terminal = getenv("TERM");

	return terminal && strcmp(terminal, "dumb") != 0 && isatty(STDERR_FILENO);
}

__attribute__((format(printf, 2, 0))) static void say(enum kind kind, const char *format,
                                                      va_list args)
{
	int cause = errno;
	char text[1800];
	char line[2048];

	vsnprintf(text, sizeof(text), format, args);
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	if (kind == TROUBLE)
		stats_set_error(text);

	/* Some stage's progress bar may be on this line. */
	const char *erase = diag_on_screen() ? DIAG_ERASE : "";

	if (kind == USAGE)
		snprintf(line, sizeof(line), "%s: %s; try '%s --help'\n", diag_program, text,
		         diag_program);
	else
		snprintf(line, sizeof(line), "%s%s: %s\n", erase, diag_program, text);
	io_write(STDERR_FILENO, line, strlen(line));
	errno = cause;
}

#define SAY(kind, format)                                                                          \
	do {                                                                                       \
		va_list args;                                                                      \
		va_start(args, format);                                                            \
		say(kind, format, args);                                                           \
		va_end(args);                                                                      \
	} while (0)

void diag_note(const char *format, ...)
{
	SAY(NOTE, format);
}

void diag_warn(const char *format, ...)
{
	SAY(TROUBLE, format);
}

void (*diag_last_act)(void);

void die(enum status status, const char *format, ...)
{
	SAY(TROUBLE, format);
	if (diag_last_act)
		diag_last_act();
	_exit((int)status);
}

void die_usage(const char *format, ...)
{
	SAY(USAGE, format);
	_exit(STATUS_USAGE);
}
