/* pipestat: show what the running pipelines are doing. */
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "report.h"

#define SHORTEST_INTERVAL 20

static bool watch, json, prometheus, check;
static int64_t interval = SECOND;
static struct limits limits = { .backlog_age = 15 * MINUTE, .error_age = 5 * MINUTE };

static const struct cli_option options[] = {
	CLI_FLAG('w', "watch", &watch, "report again and again"),
	CLI_DURATION('i', "interval", &interval, "measure rates over this long (1s)"),
	CLI_FLAG('j', "json", &json, "write one line of JSON"),
	CLI_FLAG('p', "prometheus", &prometheus, "write metrics for the textfile collector"),
	CLI_FLAG('c', "check", &check, "exit 0 if well, 1 to warn, 2 if critical"),
	CLI_DURATION(0, "max-age", &limits.backlog_age, "an older backlog is critical (15m)"),
	CLI_SIZE(0, "max-backlog", &limits.backlog_bytes, "a larger one is critical (no limit)"),
	CLI_NUMBER(0, "max-rejected", &limits.rejected, "warn of more rejects in a stage (0)"),
	CLI_DURATION(0, "recent", &limits.error_age, "warn of an error this recent (5m)"),
	CLI_END,
};

static const struct cli cli = {
	.name = "pipestat",
	.usage = "[OPTION]... [NAME]...",
	.purpose = "Show the running pipelines, or those whose $PENSTOCK_NAME is a NAME.",
	.example = "pipestat --watch",
	.options = options,
};

/* Draws over the last report, without flicker, as many lines as the screen holds. */
static void paint(struct span report, const struct winsize *screen)
{
	struct span line;
	size_t rows_left = screen->ws_row - 1U;

	fputs("\033[H", stdout);
	while (span_split(&report, '\n', &line)) {
		size_t rows = line.len ? (line.len - 1) / screen->ws_col + 1 : 1;

		if (rows + (report.len > 0) > rows_left) {
			fputs(DIAG_ERASE "(more below: name a pipeline)\n", stdout);
			break;
		}
		rows_left -= rows;
		/* After a full row, the cursor is still on its last character. */
		printf("%.*s%s\n", SPAN_ARGS(line),
		       line.len && line.len % screen->ws_col == 0 ? "" : DIAG_ERASE);
	}
	fputs("\033[J", stdout);
}

static void show(struct buf *report)
{
	struct winsize screen;
	bool live_table = watch && !json;

	if (live_table && !ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) && screen.ws_row &&
	    screen.ws_col)
		paint(buf_span(report), &screen);
	else
		printf("%s%s", buf_text(report), live_table ? "\n" : "");
	io_finish_stdout();
}

static enum health look(struct cli_list names)
{
	enum health health = HEALTH_OK;
	struct buf report = { 0 };
	struct survey survey;

	survey_take(&survey, names, interval);
	if (check)
		health = report_health(&report, &survey, &limits);
	else if (json)
		report_json(&report, &survey);
	else if (prometheus)
		report_prometheus(&report, &survey);
	else
		report_table(&report, &survey);
	show(&report);
	if (watch && !survey.pipelines)
		clock_sleep(interval);
	survey_free(&survey);
	buf_free(&report);
	return health;
}

int main(int argc, char **argv)
{
	struct cli_list names = cli_parse(argc, argv, &cli);

	if (json + prometheus + check > 1)
		die_usage("choose one of --json, --prometheus and --check");
	if (watch && (prometheus || check))
		die_usage("--watch goes only with the table or --json");
	if (interval < SHORTEST_INTERVAL)
		die_usage("--interval must be at least %dms", SHORTEST_INTERVAL);
	for (size_t i = 0; i < names.count; i++)
		for (size_t j = 0; j < i; j++)
			if (!strcmp(names.items[i], names.items[j]))
				die_usage("'%s' is named twice", names.items[i]);
	while (watch)
		look(names);
	return (int)look(names);
}
