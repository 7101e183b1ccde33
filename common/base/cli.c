#include "base/cli.h"

#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/stats.h"
#include "base/units.h"

#define MAX_OPTIONS 96
#define HELP_COLUMN 28
#define FIRST_LONG 256 /* getopt's value for the option with index 0 */
#define OPERAND 1      /* and for an operand */

/* The program's options and then the standard ones. Lists point into argv and last for good. */
static struct cli_option table[MAX_OPTIONS];
static const char **list_storage[MAX_OPTIONS + 1];
static size_t option_count;
static bool want_help, want_version;

static void add_options(const struct cli_option *options)
{
	for (; options && options->kind != CLI_KIND_END; options++) {
		if (option_count == MAX_OPTIONS)
			die(STATUS_BUG, "too many options");
		table[option_count++] = *options;
	}
}

static void print_help(const struct cli *cli)
{
	struct span forms = span_of(cli->usage);
	struct span form;

	for (const char *lead = "usage:"; span_split(&forms, '\n', &form); lead = "      ")
		printf("%s %s %.*s\n", lead, cli->name, SPAN_ARGS(form));
	printf("\n%s\n\n", cli->purpose);
	for (const struct cli_option *o = table; o < table + option_count; o++) {
		int width = o->letter ? printf("  -%c, --%s", o->letter, o->name)
		                      : printf("      --%s", o->name);

		if (o->argument)
			width +=
				printf(o->kind == CLI_KIND_OPTIONAL ? "[=%s]" : " %s", o->argument);
		printf("%*s%s\n", width < HELP_COLUMN - 1 ? HELP_COLUMN - width : 2, "", o->help);
	}
	printf("\nexample: %s\n", cli->example);
}

static void append(struct cli_list *list, const char ***storage, const char *item)
{
	list->items = *storage = xrealloc(*storage, list->count + 2, sizeof(item));
	list->items[list->count++] = item;
	list->items[list->count] = NULL;
}

static void store(const struct cli_option *o, int argc, char **argv)
{
	const char ***storage = &list_storage[o - table];
	const char *value = optarg ? optarg : o->implied;
	const char *wanted = NULL;

	switch (o->kind) {
	case CLI_KIND_END:
	case CLI_KIND_FLAG:
		*o->to.flag = true;
		break;
	case CLI_KIND_TEXT:
	case CLI_KIND_OPTIONAL:
		*o->to.text = value;
		break;
	case CLI_KIND_LIST:
		append(o->to.list, storage, value);
		break;
	case CLI_KIND_PAIRS:
		if (optind == argc)
			die_usage("--%s takes two words, %s", o->name, o->argument);
		append(o->to.list, storage, value);
		append(o->to.list, storage, argv[optind++]);
		break;
	case CLI_KIND_NUMBER:
		if (!units_parse_number(span_of(value), o->to.number))
			wanted = "a whole number";
		break;
	case CLI_KIND_SIZE:
		if (!units_parse_size(value, o->to.number))
			wanted = "a size such as 500K, 128M or 2G";
		break;
	case CLI_KIND_DURATION:
		if (!units_parse_duration(value, o->to.duration))
			wanted = "a time such as 200ms, 30s, 10m, 2h or 7d";
		break;
	}
	if (wanted)
		die_usage("--%s takes %s, not '%s'", o->name, wanted, value);
}

static void describe_to_getopt(struct buf *letters, struct option *longs)
{
	for (size_t i = 0; i < option_count; i++) {
		const struct cli_option *o = &table[i];
		int argument = o->kind == CLI_KIND_OPTIONAL ? optional_argument
		               : o->argument                ? required_argument
		                                            : no_argument;

		longs[i] = (struct option){ o->name, argument, NULL, FIRST_LONG + (int)i };
		if (o->letter)
			buf_printf(letters, "%c%s", o->letter, o->argument ? ":" : "");
	}
}

static const struct cli_option *option_for(int code)
{
	for (size_t i = 0; code && i < option_count; i++)
		if (code == table[i].letter || code == FIRST_LONG + (int)i)
			return &table[i];
	return NULL;
}

static _Noreturn void refuse(int code, const char *word)
{
	const struct cli_option *o = option_for(optopt);

	if (o)
		die_usage("--%s %s", o->name, code == ':' ? "needs a value" : "takes no value");
	if (optopt)
		die_usage("unknown option '-%c'", optopt);
	die_usage("unknown option '%s'", word);
}

/* Otherwise the first file that we open would take a closed one's place, and get its traffic. */
static void hold_standard_descriptors(void)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			die(STATUS_SYSTEM, "cannot open /dev/null: %m");
}

struct cli_list cli_parse(int argc, char **argv, const struct cli *cli)
{
	const struct cli_option standard[] = {
		CLI_FLAG(0, "verbose", &diag_verbose, "always report the counts at the end"),
		CLI_FLAG(0, "help", &want_help, "show this help"),
		CLI_FLAG(0, "version", &want_version, "show the version"),
		CLI_END,
	};
	struct option longs[MAX_OPTIONS + 1] = { 0 };
	struct cli_list operands = { 0 };
	struct buf letters = { 0 };

	diag_program = cli->name;
	hold_standard_descriptors();
	add_options(cli->options);
	add_options(standard);
	buf_add_text(&letters, cli->options_first ? "+:" : "-:");
	describe_to_getopt(&letters, longs);
	for (int code; (code = getopt_long(argc, argv, buf_text(&letters), longs, NULL)) != -1;) {
		const struct cli_option *o = option_for(code);

		if (o)
			store(o, argc, argv);
		else if (code == OPERAND)
			append(&operands, &list_storage[MAX_OPTIONS], optarg);
		else
			refuse(code, argv[optind - 1]);
	}
	while (optind < argc)
		append(&operands, &list_storage[MAX_OPTIONS], argv[optind++]);
	buf_free(&letters);

	if (want_help)
		print_help(cli);
	else if (want_version)
		printf("%s (Penstock) %s\n", cli->name, VERSION);
	if (want_help || want_version) {
		io_finish_stdout();
		exit(STATUS_OK);
	}
	stats_publish();
	return operands;
}

const char *cli_shift(struct cli_list *operands, const char *what)
{
	if (!operands->count)
		die_usage("%s is missing", what);
	operands->count--;
	return *operands->items++;
}

void cli_no_more(struct cli_list operands)
{
	if (operands.count)
		die_usage("unexpected '%s'", operands.items[0]);
}

int cli_choose(const char *option, const char *value, const char *const *names)
{
	struct buf all = { 0 };

	for (int i = 0; names[i]; i++)
		if (!strcmp(names[i], value))
			return i;
	for (int i = 0; names[i]; i++)
		buf_printf(&all, "%s%s", i == 0 ? "" : names[i + 1] ? ", " : " or ", names[i]);
	die_usage("%s takes %s, not '%s'", option, buf_text(&all), value);
}
