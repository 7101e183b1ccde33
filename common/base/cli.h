/* The command line. One table gives both the parsing and --help; a mistake is a usage error. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/diag.h"

/* Words from argv, in order. */
struct cli_list {
	const char **items;
	size_t count;
};

/* Each kind stores to one member of cli_option.to. */
enum cli_kind {
	CLI_KIND_END,
	CLI_KIND_FLAG,
	CLI_KIND_TEXT,
	CLI_KIND_OPTIONAL, /* --name or --name=VALUE */
	CLI_KIND_LIST,     /* may be repeated */
	CLI_KIND_PAIRS,    /* --name A B, which may be repeated: two items each time */
	CLI_KIND_NUMBER,
	CLI_KIND_SIZE,
	CLI_KIND_DURATION,
};

struct cli_option {
	enum cli_kind kind;
	char letter; /* or 0 */
	const char *name;
	const char *argument; /* what --help calls the value */
	const char *help;     /* ends with the default, in parentheses */
	union {
		bool *flag;
		const char **text;
		struct cli_list *list;
		uint64_t *number;
		int64_t *duration;
	} to;
	const char *implied; /* the value of an optional argument that is left out */
};

/* clang-format off */
#define CLI_FLAG(c, name, p, help) { CLI_KIND_FLAG, c, name, NULL, help, { .flag = (p) }, NULL }
#define CLI_TEXT(c, name, arg, p, help) { CLI_KIND_TEXT, c, name, arg, help, { .text = (p) }, NULL }
#define CLI_OPTIONAL(name, arg, implied, p, help) \
	{ CLI_KIND_OPTIONAL, 0, name, arg, help, { .text = (p) }, implied }
#define CLI_LIST(c, name, arg, p, help) { CLI_KIND_LIST, c, name, arg, help, { .list = (p) }, NULL }
#define CLI_PAIRS(c, name, args, p, help) \
	{ CLI_KIND_PAIRS, c, name, args, help, { .list = (p) }, NULL }
#define CLI_NUMBER(c, name, p, help) { CLI_KIND_NUMBER, c, name, "N", help, { .number = (p) }, NULL }
#define CLI_SIZE(c, name, p, help) { CLI_KIND_SIZE, c, name, "SIZE", help, { .number = (p) }, NULL }
#define CLI_DURATION(c, name, p, help) \
	{ CLI_KIND_DURATION, c, name, "TIME", help, { .duration = (p) }, NULL }
#define CLI_END { CLI_KIND_END, 0, NULL, NULL, NULL, { NULL }, NULL }
/* clang-format on */

struct cli {
	const char *name;
	const char *usage; /* what follows the name; one line for each form */
	const char *purpose;
	const char *example;
	const struct cli_option
		*options;   /* up to CLI_END; --help, --version, --verbose are added */
	bool options_first; /* the first operand ends the options, as for a command */
};

/* The first call of main. Names the program, publishes its counters and returns the operands. */
struct cli_list cli_parse(int argc, char **argv, const struct cli *cli);

/* Takes the first operand, which the usage calls what. Its absence is a usage error. */
const char *cli_shift(struct cli_list *operands, const char *what);

/* Any operand left is a usage error. */
void cli_no_more(struct cli_list operands);

/* The index of value among names, which end with NULL. Any other is a usage error for option. */
int cli_choose(const char *option, const char *value, const char *const *names);
