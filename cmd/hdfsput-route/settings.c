#include "settings.h"

#include <stdlib.h>

#include "base/host.h"
#include "base/retry.h"
#include "text/record.h"

#define DEST_VARIABLE "HDFSPUT_DEST"

struct settings settings = {
	.prefix = "events",
	.suffix = "",
	.in_use_prefix = ".",
	.in_use_suffix = ".tmp",
	.roll_size = 128 * MIB,
	.roll_interval = 300 * SECOND,
	.max_staged = GIB,
	.give_up = GIVE_UP_DEFAULT,
	.grace = 10 * MINUTE,
};

static const char *zone;
static const char *format = "text";
static const char *codec = "none";

static const struct cli_option options[] = {
	CLI_TEXT('p', "prefix", "TEXT", &settings.prefix, "start file names with TEXT (events)"),
	CLI_TEXT('s', "suffix", "TEXT", &settings.suffix, "end file names with TEXT"),
	CLI_SIZE(0, "roll-size", &settings.roll_size, "publish a file at this size (128M)"),
	CLI_DURATION(0, "roll-interval", &settings.roll_interval, "or at this age (300s)"),
	CLI_NUMBER(0, "roll-count", &settings.roll_count, "or at this many records (0: off)"),
	CLI_DURATION(0, "idle", &settings.idle, "or after this long with no record (0: off)"),
	CLI_DURATION(0, "round", &settings.round, "round time escapes down to a multiple of TIME"),
	CLI_TEXT(0, "tz", "ZONE", &zone, "the zone of time escapes (local)"),
	CLI_TEXT('z', "compress", "CODEC", &codec, "zstd, gzip or snappy (none)"),
	CLI_TEXT(0, "format", "FORMAT", &format, "text, sequence or sequence-text (text)"),
	CLI_TEXT(0, "state", "DIR", &settings.state, "keep state in DIR (beside the source's)"),
	CLI_SIZE(0, "max-staged", &settings.max_staged, "stop reading with this much staged (1G)"),
	CLI_FLAG(0, "adopt", &settings.adopt, "send files staged for an earlier DEST to this one"),
	CLI_DURATION(0, "give-up", &settings.give_up, GIVE_UP_HELP),
	CLI_DURATION(0, "live", &settings.live, "append to the in-use file on HDFS this often"),
	CLI_TEXT(0, "in-use-prefix", "TEXT", &settings.in_use_prefix,
	         "start its name with TEXT (.)"),
	CLI_TEXT(0, "in-use-suffix", "TEXT", &settings.in_use_suffix, "end it with TEXT (.tmp)"),
	CLI_OPTIONAL("marker", "WRITER", "", &settings.marker,
	             "mark time buckets that WRITER has completed (the host name)"),
	CLI_DURATION(0, "grace", &settings.grace, "wait this long for a bucket's records (10m)"),
	CLI_NUMBER(0, "writers", &settings.writers, "add _SUCCESS once N writers have marked"),
	CLI_TEXT(0, "exec", "COMMAND", &settings.command,
	         "run for each published file, with $1 the file, $2 its folder, $3 its records"),
	STORE_CLI_OPTIONS(&settings.store),
	CLI_END
};

static const struct cli cli = {
	.name = "hdfsput-route",
	.usage = "[OPTION]... DEST [FILE]...",
	.purpose = "Route records by header into rolling files, on HDFS or in a local folder.",
	.example = "spool | hdfsput-route 'webhdfs://nn:9870/logs/%{logType}/%Y%m%d'",
	.options = options,
};

static void check_marker(void)
{
	if (settings.writers && !settings.marker)
		settings.marker = "";
	if (!settings.marker)
		return;
	if (!*settings.marker)
		settings.marker = host_name();
	for (const char *p = settings.marker; *p; p++)
		if (!record_is_name_byte((unsigned char)*p) || p - settings.marker == 200)
			die_usage("--marker takes up to 200 letters, digits, '_', '.' and '-'");
}

struct cli_list settings_parse(int argc, char **argv)
{
	struct cli_list operands = cli_parse(argc, argv, &cli);

	settings.dest = operands.count ? cli_shift(&operands, "DEST") : getenv(DEST_VARIABLE);
	if (!settings.dest || !*settings.dest)
		die_usage("DEST is missing, and $" DEST_VARIABLE " does not stand in for it");
	settings.encoding.format = cli_choose("--format", format, encoder_format_names);
	settings.encoding.codec = cli_choose("--compress", codec, encoder_codec_names);
	if (zone)
		clock_set_zone(zone);
	if (settings.round % SECOND || settings.round > DAY)
		die_usage("--round takes whole seconds, up to a day");
	if (settings.live && !encoder_is_plain(settings.encoding))
		die_usage("--live needs plain text, as other files are encoded when they roll");
	check_marker();

	/* A request that hangs must not outlast the patience that was asked for. */
	if (!settings.store.timeout && settings.give_up > 0 && settings.give_up < MINUTE)
		settings.store.timeout =
			settings.give_up > 5 * SECOND ? settings.give_up : 5 * SECOND;
	return operands;
}
