/* fanout: send records to several commands: copies, by a header, with failover, or balanced. */
#include <stdlib.h>

#include "fanout.h"
#include "text/record.h"

/* Leaves room for the rest of a file name. */
#define NAME_LIMIT 200

/* Takes name. */
static branch_set add_branch(struct fanout *f, const char *command, enum branch_role role,
                             char *name)
{
	if (!command[strspn(command, " \t\n")])
		die_usage("the command of branch %s is empty", name);
	if (f->count == MAX_BRANCHES)
		die_usage("there can be at most %d branches", MAX_BRANCHES);
	if (!strcmp(command, BRANCH_STDOUT)) {
		if (role != BRANCH_REQUIRED)
			die_usage("standard output can only be a required branch");
		for (size_t i = 0; i < f->count; i++)
			if (!strcmp(f->branches[i].command, BRANCH_STDOUT))
				die_usage("standard output can be only one branch");
	}
	f->branches[f->count] = (struct branch){ .command = command, .role = role, .name = name };
	return (branch_set)1 << f->count++;
}

static bool is_taken(const struct fanout *f, const char *name)
{
	for (size_t i = 0; i < f->count; i++)
		if (!strcmp(f->branches[i].name, name))
			return true;
	return false;
}

/*
 * Rules that give the same command share its branch. A new one is named after its rule, not its
 * command, so that it keeps its home when the command is corrected.
 */
static branch_set rule_branch(struct fanout *f, const char *command, enum branch_role role,
                              const char *rule, const char *value)
{
	struct buf name = { 0 };

	for (size_t i = 0; i < f->count; i++)
		if (f->branches[i].role == role && !strcmp(f->branches[i].command, command))
			return (branch_set)1 << i;
	buf_add_text(&name, rule);
	buf_add_percent(&name, span_of(value), record_is_name_byte);
	name.len = name.len < NAME_LIMIT ? name.len : NAME_LIMIT;

	size_t stem = name.len;

	for (int n = 2; is_taken(f, buf_text(&name)); n++) {
		name.len = stem;
		buf_printf(&name, "+%d", n);
	}
	return add_branch(f, command, role, name.data);
}

static struct route *route_for(struct fanout *f, const char *value)
{
	struct map_entry *entry = map_put(&f->routes, span_of(value));

	if (!entry->value)
		entry->value = xalloc(sizeof(struct route));
	return entry->value;
}

static void add_rules(struct fanout *f, struct cli_list pairs, enum branch_role role,
                      const char *rule)
{
	for (size_t i = 0; i < pairs.count; i += 2) {
		struct route *route = route_for(f, pairs.items[i]);

		route->branches |= rule_branch(f, pairs.items[i + 1], role, rule, pairs.items[i]);
		route->mapped |= role == BRANCH_REQUIRED;
	}
}

static void add_copies(struct fanout *f, struct cli_list commands, enum branch_role role,
                       const char *prefix)
{
	for (size_t i = 0; i < commands.count; i++)
		f->always |=
			add_branch(f, commands.items[i], role, xprintf("%s%zu", prefix, i + 1));
}

static void require_a_branch(const struct fanout *f)
{
	for (size_t i = 0; i < f->count; i++)
		if (f->branches[i].role != BRANCH_OPTIONAL)
			return;
	die_usage("COMMAND is missing: at least one branch must be required");
}

int main(int argc, char **argv)
{
	static struct fanout f = { .timeout = 10 * SECOND };
	struct cli_list optionals = { 0 }, whens = { 0 }, optional_whens = { 0 };
	struct cli_list defaults = { 0 }, drops = { 0 };
	const char *header = NULL;
	bool failover = false, balance = false;
	const struct cli_option options[] = {
		CLI_LIST('o', "optional", "COMMAND", &optionals, "a copy that nothing waits for"),
		CLI_TEXT('H', "header", "NAME", &header, "the header that the next five look at"),
		CLI_PAIRS('w', "when", "VALUE COMMAND", &whens,
		          "a branch for records with that value"),
		CLI_PAIRS(0, "optional-when", "VALUE COMMAND", &optional_whens,
		          "the same, but optional"),
		CLI_LIST(0, "drop", "VALUE", &drops, "drop the records with that value"),
		CLI_LIST('d', "default", "COMMAND", &defaults,
		         "a branch for all the others (the rejects)"),
		CLI_FLAG(0, "drop-unmapped", &f.unmapped.mapped, "drop all the others"),
		CLI_FLAG(0, "failover", &failover, "use the first COMMAND that works"),
		CLI_FLAG(0, "balance", &balance,
		         "deal the records out among the COMMANDs that work"),
		CLI_DURATION(0, "timeout", &f.timeout,
		             "pass over a branch that is silent this long (10s)"),
		CLI_LIST('f', "file", "FILE", &f.files, "read this file (standard input)"),
		CLI_FLAG(0, "raw", &f.raw, "take every line as a bare body"),
		CLI_END,
	};
	struct cli_list commands = cli_parse(
		argc, argv,
		&(struct cli){
			.name = "fanout",
			.usage = "[OPTION]... COMMAND...\n"
				 "[OPTION]... -H NAME --when VALUE COMMAND... [--default COMMAND]\n"
				 "[OPTION]... --failover|--balance COMMAND...",
			.purpose = "Send records to several shell commands. The COMMAND - is "
				   "standard output.",
			.example = "fanout -H level --when ERROR 'spool put errors' --default "
				   "'spool put rest'",
			.options = options,
		});
	bool has_rules = whens.count || optional_whens.count || drops.count || defaults.count ||
	                 f.unmapped.mapped;

	if (has_rules != (header != NULL))
		die_usage(header ? "--header needs a rule, such as --when"
		                 : "the rules need --header NAME");
	if (failover + balance + has_rules > 1)
		die_usage("use one of --header, --failover and --balance; a branch can be another "
		          "fanout");
	if (defaults.count && f.unmapped.mapped)
		die_usage("--default and --drop-unmapped contradict each other");
	if (header && commands.count)
		die_usage("unexpected '%s': with --header, every command belongs to a rule",
		          commands.items[0]);
	f.spread = failover ? SPREAD_FAILOVER : balance ? SPREAD_BALANCE : SPREAD_COPIES;
	f.header = header ? record_header_name(header) : SPAN("");
	add_copies(&f, commands, failover || balance ? BRANCH_MEMBER : BRANCH_REQUIRED, "");
	add_rules(&f, whens, BRANCH_REQUIRED, "when-");
	for (size_t i = 0; i < defaults.count; i++) {
		f.unmapped.branches |=
			rule_branch(&f, defaults.items[i], BRANCH_REQUIRED, "default", "");
		f.unmapped.mapped = true;
	}
	for (size_t i = 0; i < drops.count; i++) {
		struct route *route = route_for(&f, drops.items[i]);

		if (route->branches)
			die_usage("--when and --drop both name '%s'", drops.items[i]);
		route->mapped = true;
	}
	add_copies(&f, optionals, BRANCH_OPTIONAL, "optional-");
	add_rules(&f, optional_whens, BRANCH_OPTIONAL, "optional-when-");
	require_a_branch(&f);

	int status = fanout_run(&f);

	map_free(&f.routes, free);
	return status;
}
