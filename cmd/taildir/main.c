/* taildir: follow files through rotation, exactly once. */
/* Needs: libpcre2-8 */
#include <stdlib.h>

#include "base/cli.h"
#include "disk/file.h"
#include "first.h"
#include "follow.h"
#include "names.h"
#include "settings.h"
#include "text/record.h"
#include "text/regex.h"

struct settings settings = { .flush = 2 * SECOND, .idle = 5 * MINUTE };
enum status input_status;

static void add_header(const char *pair, struct glob *glob)
{
	const char *equals = strchr(pair, '=');

	if (!equals)
		die_usage("--header takes NAME=VALUE and then a glob, not '%s'", pair);
	char *name = span_dup(span_between(pair, equals));

	glob->headers = xrealloc(glob->headers, glob->header_count + 1, sizeof(*glob->headers));
	glob->headers[glob->header_count++] =
		(struct header){ record_header_name(name), span_of(equals + 1) };
	settings.any_headers = true;
}

static void check_settings(void)
{
	const char *names[] = { settings.file_header, settings.basename_header,
		                settings.offset_header };

	if (!settings.positions || !*name_base(settings.positions))
		die_usage("name a file to keep the positions in, with -p");
	if (settings.delete &&settings.suffix)
		die_usage("give --delete or --rename, not both");
	if (settings.suffix && (!*settings.suffix || strchr(settings.suffix, '/')))
		die_usage("--rename takes an end for file names, such as .done");
	if (disposing() && settings.from_end)
		die_usage("--from-end would have files deleted or renamed unread");
	for (size_t i = 0; i < COUNT_OF(names); i++) {
		if (names[i])
			record_header_name(names[i]);
		settings.any_headers |= names[i] != NULL;
	}
}

/* Makes the position file's path absolute, and its folder if need be. */
static void place_positions(void)
{
	const char *name = name_base(settings.positions);
	char *given = xprintf("%.*s.", SPAN_ARGS(span_between(settings.positions, name)));
	char *folder = file_state_folder(given);

	settings.positions = xprintf("%s/%s", folder[1] ? folder : "", name);
	free(folder);
	free(given);
}

int main(int argc, char **argv)
{
	struct cli_list exclusions = { 0 }, headers = { 0 };
	const char *record_start = NULL, *import = NULL;
	const struct cli_option options[] = {
		CLI_TEXT('p', "positions", "POSFILE", &settings.positions,
		         "where the positions are kept"),
		CLI_FLAG(0, "once", &settings.once,
		         "read what is there, wait for receipts and exit"),
		CLI_FLAG('E', "regex", &settings.regex,
		         "the file name in each glob is a regular expression"),
		CLI_LIST('x', "exclude", "GLOB", &exclusions, "leave out the files that match"),
		CLI_PAIRS('H', "header", "NAME=VALUE GLOB", &headers,
		          "follow GLOB, and set a header on its records"),
		CLI_OPTIONAL("file-header", "NAME", "file", &settings.file_header,
		             "put the file's path in a header (file)"),
		CLI_OPTIONAL("basename-header", "NAME", "basename", &settings.basename_header,
		             "put the file's name in a header (basename)"),
		CLI_OPTIONAL("offset-header", "NAME", "byteoffset", &settings.offset_header,
		             "put the record's offset in a header (byteoffset)"),
		CLI_TEXT('m', "multiline", "REGEX", &record_start,
		         "a line that matches starts a record; others join it"),
		CLI_DURATION(0, "flush", &settings.flush,
		             "end a multi-line record after this much silence (2s)"),
		CLI_DURATION(0, "idle", &settings.idle,
		             "a file that has been idle this long is finished (5m)"),
		CLI_FLAG(0, "from-end", &settings.from_end,
		         "on the first run, skip the lines that are there"),
		CLI_TEXT(0, "import", "FILE", &import,
		         "on the first run, start from Flume's taildir_position.json"),
		CLI_FLAG(0, "delete", &settings.delete, "delete finished files once acknowledged"),
		CLI_TEXT(0, "rename", "SUFFIX", &settings.suffix,
		         "add SUFFIX to finished files once acknowledged"),
		CLI_DURATION(0, "poll", &settings.poll,
		             "poll this often, instead of using inotify"),
		CLI_FLAG(0, "consume", &settings.consume, CONSUME_HELP),
		CLI_END
	};
	const struct cli cli = {
		.name = "taildir",
		.usage = "-p POSFILE [--once] [OPTION]... GLOB...",
		.purpose = "Follow files through rotation, exactly once.",
		.example = "taildir -p app.pos '/var/log/app/app.log*' | spool put queue",
		.options = options,
	};
	struct cli_list operands = cli_parse(argc, argv, &cli);

	check_settings();
	for (size_t i = 0; i < headers.count; i += 2)
		add_header(headers.items[i], globs_add(headers.items[i + 1]));
	if (!headers.count)
		globs_add(cli_shift(&operands, "GLOB"));
	for (size_t i = 0; i < operands.count; i++)
		globs_add(operands.items[i]);
	for (size_t i = 0; i < exclusions.count; i++)
		globs_exclude(exclusions.items[i]);
	if (record_start)
		settings.record_start = regex_compile(record_start, 0);

	struct source *src = source_open();

	place_positions();
	ledger_open(settings.positions);
	if (import && ledger_is_new())
		first_import(import);
	char *wanted = xprintf("%s.d", settings.positions);
	char *home = file_state_folder(wanted);

	follow(src, home);
	ledger_commit();

	int status = source_close(src);

	ledger_close();
	free(wanted);
	free(home);
	return status ? status : (int)input_status;
}
