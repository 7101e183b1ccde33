/* The text of the script. */
#include <stdio.h>

#include "agent.h"

#define COMMENT_WIDTH 96

static const char cut_over[] =
	"#\n"
	"# To take over from Flume with nothing lost or repeated:\n"
	"#  1. Comment out the line that lists the sources. Flume reloads its conf within 30 s.\n"
	"#  2. Wait until each memory or file channel has ChannelSize 0 in Flume's metrics.\n"
	"#  3. Stop Flume with SIGTERM, so that it closes and renames its files.\n"
	"#  4. Start this script. It stops on SIGTERM, or with status 1 if a pipeline fails.\n";

/*
 * Each job is a process group, so that one signal reaches all that a source's command has started.
 * The signal is repeated for a job that had not yet forked its stages the first time. When a trap
 * interrupts wait, bash can miss a job's end and list it for ever, so kill -0 has the last word.
 */
static const char runner[] =
	"\n"
	"# The rest runs the pipelines side by side, each as a process group.\n"
	"guard() {\n"
	"\t\"$@\"\n"
	"\tcase $?,$stop in 0,* | 75,1 | 14[13],1) return 0 ;; esac\n"
	"\techo \"$0: $* has failed\" >&2\n"
	"\tkill -s USR1 $$\n"
	"}\n"
	"start() {\n"
	"\ttrap 'stop=1' TERM\n"
	"\tguard \"$1\" </dev/null\n"
	"\t[ \"$2\" = may-end ] || kill $$\n"
	"\tkill -- -$BASHPID\n"
	"}\n"
	"mkdir -p \"$state\" || exit\n"
	"stop='' failed='' ticks=0\n"
	"trap 'stop=1' HUP INT TERM\n"
	"trap 'stop=1 failed=1' USR1\n"
	"set -m -o pipefail\n";

static const char stopper[] =
	"set +m\n"
	"[ \"$stop\" ] || wait\n"
	"trap '' HUP INT TERM\n"
	"while mapfile -t left < <(jobs -pr) && kill -0 \"${left[@]}\" 2>/dev/null; do\n"
	"\t((ticks++ % 50)) || kill -- \"${left[@]/#/-}\" 2>/dev/null\n"
	"\tsleep 0.1\n"
	"done\n"
	"[ ! \"$failed\" ]\n";

static void print_comment(const char *first, const char *later, const char *text)
{
	int column = printf("%s", first);

	LIST_EACH(const char, word, list_split(shell_comment(text), " ")) {
		/* Such a comment would be an order to shellcheck. */
		if (column + (int)strlen(word) >= COMMENT_WIDTH && !text_starts(word, "shellcheck"))
			column = printf("\n%s", later) - 1;
		column += printf(" %s", word);
	}
	putchar('\n');
}

static void print_header(struct list gaps)
{
	bool noted = false;

	puts("#!/bin/bash");
	print_comment(
		"#", "#",
		text_of("Flume's agent %s of %s, as Penstock pipelines; see penstock-flume(7).",
	                agent.scope->name, report_file));
	fputs(cut_over, stdout);
	LIST_EACH(const struct finding, finding, report_findings()) {
		if (finding->level != LEVEL_CHANGE && finding->level != LEVEL_DROPPED)
			continue;
		if (!noted)
			puts("#");
		noted = true;
		print_comment("# -", "#  ", finding->text);
	}
	if (shell_false_alarms.count)
		printf("#\n# shellcheck disable=%s # Quoted text is meant as it is.\n",
		       list_join(shell_false_alarms, ","));
	if (!gaps.count)
		return;
	puts("\n# UNFINISHED. Delete each of these lines once it is dealt with.\nunfinished=(");
	LIST_EACH(const char, gap, gaps)
		printf("\t%s\n", gap);
	puts(")\n[ ${#unfinished[@]} = 0 ] || { printf '%s\\n' \"${unfinished[@]}\" >&2; exit 65; "
	     "}");
}

void script_print(void)
{
	struct list gaps = { 0 };
	const char *site = options.site ? shell_quote(options.site)
	                                : "\"${HADOOP_CONF_DIR:-/etc/hadoop/conf}\"";
	const char *state =
		options.state
			? shell_quote(options.state)
			: text_of("\"${XDG_STATE_HOME:-$HOME/.local/state}/penstock/agents/%s\"",
	                          shell_name(agent.scope->name));

	LIST_EACH(const struct finding, finding, report_findings())
		if (finding->level == LEVEL_ERROR)
			list_add(&gaps, shell_quote(shell_comment(finding->text)));
	print_header(gaps);
	printf("\n# Positions and spools. Keep this folder between runs.\nexport state=%s\n",
	       state);
	if (agent.uses_site)
		printf("export HADOOP_CONF_DIR=%s\n", site);
	LIST_EACH(const struct job, job, agent.jobs) {
		putchar('\n');
		print_comment("#", "#", job->comment);
		printf("%s() {\n", job->name);
		pipe_print(&job->pipeline);
		puts("}");
	}
	fputs(runner, stdout);
	LIST_EACH(const struct job, job, agent.jobs)
		printf("start %s%s &\n", job->name, job->pipeline.may_end ? " may-end" : "");
	fputs(stopper, stdout);
}
