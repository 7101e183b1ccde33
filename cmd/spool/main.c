/* spool: a durable, checksummed, compressed queue of records. */
#include <sys/stat.h>

#include "base/units.h"
#include "cursor.h"
#include "flow/source.h"
#include "scan.h"
#include "spool.h"
#include "text/timestamp.h"

#define DEFAULT_DIR "spool.d"
#define DEFAULT_MAX_SIZE (4 * GIB)
#define DEFAULT_RETAIN (72 * HOUR)
#define SMALLEST_MAX_SIZE (64 * KIB)

static const struct command {
	const char *name;
	int (*run)(const struct options *o);
	const char *takes; /* its options, and FILE if it reads any */
} commands[] = {
	{ "a stage", run_stage, "FILE --cursor --max-size --retain --consume" },
	{ "put", run_put, "FILE --cursor --max-size --retain" },
	{ "get", run_get, "--cursor --once --consume" },
	{ "cat", run_cat, "--cursor" },
	{ "replay", run_replay, "--since --until --partial --name --consume" },
	{ "stat", run_stat, "" },
	{ "verify", run_verify, "" },
	{ "rewind", run_rewind, "--cursor --since --partial" },
	{ "remove", run_remove, "--cursor" },
	{ "rejects", run_rejects, "--resend" },
};

const char *options_cursor(const struct options *o)
{
	if (o->cursors.count > 1)
		die_usage("only put takes more than one --cursor");
	return o->cursors.count ? o->cursors.items[0] : DEFAULT_CURSOR;
}

int64_t options_time(const char *text, int64_t otherwise)
{
	uint64_t number;
	int64_t time;

	if (!text)
		return otherwise;
	if (text[0] == '@' && units_parse_duration(text + 1, &time))
		return time;
	if (timestamp_parse_iso(span_of(text), &time))
		return time;
	if (!units_parse_number(span_of(text), &number) && units_parse_duration(text, &time))
		return clock_wall() - time;
	die_usage("'%s' is no time: write 2027-01-31T08:00, @SECONDS since 1970, or 2h for that "
	          "long ago",
	          text);
}

void options_check_since(const struct options *o, int64_t since, const char *dir)
{
	int64_t gone_until;

	scan_oldest(dir, &gone_until);
	if (o->since && !o->partial && gone_until && since <= gone_until)
		die(STATUS_DATA,
		    "'%s' no longer has the records up to %s; --partial begins with the oldest",
		    o->dir, units_time(gone_until).text);
}

static const struct command *take_command(struct cli_list *operands)
{
	for (size_t i = 1; operands->count && i < COUNT_OF(commands); i++) {
		if (!strcmp(operands->items[0], commands[i].name)) {
			cli_shift(operands, "COMMAND");
			return &commands[i];
		}
	}
	return &commands[0];
}

static void check_options(const struct options *o, const struct command *command)
{
	const struct {
		const char *name;
		bool given;
	} all[] = {
		{ "--cursor", o->cursors.count },
		{ "--max-size", o->max_size != DEFAULT_MAX_SIZE },
		{ "--retain", o->retain != DEFAULT_RETAIN },
		{ "--once", o->once },
		{ "--consume", o->consume },
		{ "--since", o->since },
		{ "--until", o->until },
		{ "--partial", o->partial },
		{ "--name", o->name },
		{ "--resend", o->resend },
	};
	struct stat st;

	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (all[i].given && !strstr(command->takes, all[i].name))
			die_usage("%s does not go with %s", all[i].name, command->name);
	if (!strstr(command->takes, "FILE"))
		cli_no_more(o->files);
	if (o->max_size && o->max_size < SMALLEST_MAX_SIZE)
		die_usage("--max-size must be at least %s", units_size(SMALLEST_MAX_SIZE).text);
	for (size_t i = 0; i < o->cursors.count; i++)
		cursor_check_name(o->cursors.items[i]);
	if (o->name)
		cursor_check_name(o->name);
	if (command->run != run_rejects && stat(o->dir, &st) == 0 && !S_ISDIR(st.st_mode))
		die_usage("'%s' is not a folder; the spool's folder comes before any files",
		          o->dir);
}

int main(int argc, char **argv)
{
	static struct options o = { .max_size = DEFAULT_MAX_SIZE, .retain = DEFAULT_RETAIN };
	const struct cli_option options[] = {
		CLI_LIST('c', "cursor", "NAME", &o.cursors,
		         "the reader's position; put makes them (default)"),
		CLI_SIZE(0, "max-size", &o.max_size,
		         "stop taking input at this size; 0 for never (4G)"),
		CLI_DURATION(0, "retain", &o.retain,
		             "keep delivered records this long, for replay (72h)"),
		CLI_FLAG(0, "once", &o.once,
		         "get what is there and end, rather than wait for more"),
		CLI_FLAG(0, "consume", &o.consume, CONSUME_HELP),
		CLI_TEXT(0, "since", "TIME", &o.since,
		         "from this arrival time: ISO 8601, @SECONDS, or 2h ago"),
		CLI_TEXT(0, "until", "TIME", &o.until, "up to but not including this one"),
		CLI_FLAG(0, "partial", &o.partial, "accept a range that is not wholly retained"),
		CLI_TEXT(0, "name", "NAME", &o.name,
		         "keep a replay's position, so that it happens once"),
		CLI_FLAG(0, "resend", &o.resend,
		         "send rejects without their reason, and delete them on receipt"),
		CLI_END
	};
	const struct cli cli = {
		.name = "spool",
		.usage = "[OPTION]... [DIR [FILE]...]\n"
			 "put [OPTION]... DIR [FILE]...\n"
			 "get|cat|replay [OPTION]... DIR\n"
			 "stat|verify|rewind|remove|rejects [OPTION]... DIR",
		.purpose = "Keep records on disk in DIR (" DEFAULT_DIR
			   ") until the next stage has them.",
		.example = "tail -F app.log | spool /var/spool/app | hdfsput-route /data/app",
		.options = options,
	};

	o.files = cli_parse(argc, argv, &cli);

	const struct command *command = take_command(&o.files);

	o.dir = o.files.count ? cli_shift(&o.files, "DIR") : DEFAULT_DIR;
	check_options(&o, command);
	return command->run(&o);
}
