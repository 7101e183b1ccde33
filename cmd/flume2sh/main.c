/* flume2sh: turn a Flume agent's conf into a script of Penstock pipelines. */
#include <stdlib.h>

#include "agent.h"
#include "base/io.h"

struct options options;
struct agent agent;

static struct list variables_of(struct cli_list defines)
{
	struct list variables = { 0 };

	for (size_t i = 0; i < defines.count; i++) {
		if (!strchr(defines.items[i], '='))
			die_usage("-D takes NAME=VALUE");
		list_add(&variables, defines.items[i]);
	}
	return variables;
}

static void check_clusters(void)
{
	for (size_t i = 0; i < options.webhdfs.count; i++) {
		const char *given = options.webhdfs.items[i], *equals = strchr(given, '=');

		if (!text_among(equals ? equals + 1 : given,
		                "webhdfs://?* swebhdfs://?* http://*/webhdfs/v1* "
		                "https://*/webhdfs/v1*"))
			die_usage("--webhdfs takes an address such as webhdfs://namenode:9870");
	}
	if (!options.site)
		options.site = getenv("HADOOP_CONF_DIR");
	if (options.site && !*options.site)
		options.site = NULL;
}

int main(int argc, char **argv)
{
	static struct cli_list defines;
	const char *name = NULL;
	bool check = false;
	const struct cli_option table[] = {
		CLI_TEXT('n', "name", "AGENT", &name, "the agent, if the file has several"),
		CLI_FLAG(0, "check", &check,
		         "only report mistakes, and what cannot be carried over"),
		CLI_PAIRS('m', "map", "NAME COMMAND", &options.maps,
		          "use a shell command for a class or component that Penstock lacks"),
		CLI_LIST(0, "webhdfs", "[HOST:PORT=]URL", &options.webhdfs,
		         "the cluster's WebHDFS address (port 9870 of its host)"),
		CLI_TEXT(0, "site", "DIR", &options.site,
		         "have the script find clusters in these site files ($HADOOP_CONF_DIR)"),
		CLI_TEXT(0, "brokers", "LIST", &options.brokers,
		         "Kafka's brokers, where the conf names only ZooKeeper"),
		CLI_TEXT(
			0, "state", "DIR", &options.state,
			"where the script keeps its spools (~/.local/state/penstock/agents/AGENT)"),
		CLI_LIST('D', "define", "NAME=VALUE", &defines, "the value of ${NAME} in the conf"),
		CLI_END,
	};
	const struct cli cli = {
		.name = "flume2sh",
		.usage = "[OPTION]... CONF",
		.purpose =
			"Print a script of Penstock pipelines that does what a Flume agent does.",
		.example = "flume2sh --webhdfs webhdfs://nn:9870 agent.conf >agent.sh",
		.options = table,
	};
	struct cli_list operands = cli_parse(argc, argv, &cli);
	const char *path = cli_shift(&operands, "CONF");

	cli_no_more(operands);
	check_clusters();
	conf_load(path, variables_of(defines));
	agent.scope = conf_agent(name);

	channels_read();
	sources_read();
	sinks_read();
	groups_read();
	jobs_plan();
	leftovers_report();
	map_check_all_used();

	if (!check) {
		script_print();
		io_finish_stdout();
	}
	report_show(check ? LEVEL_NOTE : LEVEL_CHANGE);
	return report_reaches(check ? LEVEL_MISTAKE : LEVEL_ERROR) ? STATUS_DATA : STATUS_OK;
}
