/*
 * Messages and exit statuses.
 *
 * A message is one line on stderr, sent in a single write because the stages of a pipeline share
 * it. It names the action, the object and the cause (%m), and the remedy when one is known. Control
 * bytes in it are replaced, so it may quote input. These functions keep errno.
 */
#pragma once

#include <stdbool.h>

/* The values are those of sysexits.h. */
enum status {
	STATUS_OK = 0,
	STATUS_USAGE = 64,    /* the command line is wrong */
	STATUS_DATA = 65,     /* input or stored state cannot be used */
	STATUS_NO_INPUT = 66, /* a named input cannot be opened */
	STATUS_BUG = 70,      /* our fault */
	STATUS_SYSTEM = 71,   /* out of memory, descriptors or processes */
	STATUS_IO = 74,       /* a local read, write or sync failed */
	STATUS_AGAIN = 75,    /* unfinished, with nothing lost: run it again */
	STATUS_DENIED = 77,   /* not permitted */
};

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

extern const char *diag_program;
extern bool diag_verbose;

/* Whether stderr is a terminal that understands DIAG_ERASE, which clears the rest of the line. */
bool diag_on_screen(void);
#define DIAG_ERASE "\033[K"

/* News that is no error. */
PRINTF_LIKE(1) void diag_note(const char *format, ...);

/* Trouble that the program outlives. pipestat shows the latest. */
PRINTF_LIKE(1) void diag_warn(const char *format, ...);

/* Ends the process from any thread, as abruptly as a crash would. */
PRINTF_LIKE(2) _Noreturn void die(enum status status, const char *format, ...);

/* Dies with STATUS_USAGE, pointing to --help. */
PRINTF_LIKE(1) _Noreturn void die_usage(const char *format, ...);

/* If set, die calls it after its message. */
extern void (*diag_last_act)(void);
