/* via: run a stateless foreign filter on each batch, and carry the receipts round it. */
#include "base/stats.h"
#include "bodies.h"
#include "flow/filter.h"
#include "flow/rejects.h"

struct via {
	struct command command;
	bool bodies;
	struct buf batch;
	struct record record;
};

static enum verdict gather(struct record *rec, void *arg)
{
	struct via *v = arg;

	record_write(rec, &v->batch);
	return RECORD_CONSUMED;
}

static void emit_records(struct span lines, void *arg)
{
	struct via *v = arg;

	for (struct span line; span_split(&lines, '\n', &line);) {
		record_parse(&v->record, line);
		filter_emit(&v->record);
	}
}

static _Noreturn void fail(struct via *v)
{
	struct command *c = &v->command;

	/* A head that waits for receipts sends the batch again. From any other, this is all there
	 * is. */
	if (stats->input.state != JOINT_RECEIPTS) {
		for (struct span rest = buf_span(&v->batch), line;
		     span_split(&rest, '\n', &line);) {
			record_parse(&v->record, line);
			filter_reject(&v->record, "the command failed");
		}
		rejects_sync();
	}
	die((enum status)c->status, "'%s' %s", c->argv[0], buf_text(&c->trouble));
}

static void run_batch(void *arg)
{
	struct via *v = arg;
	struct span batch = buf_span(&v->batch);

	if (batch.len && !(v->bodies ? bodies_run(&v->command, batch)
	                             : command_run(&v->command, batch, emit_records, v)))
		fail(v);
	buf_clear(&v->batch);
}

int main(int argc, char **argv)
{
	struct via v = { 0 };
	struct filter filter = { .each = gather, .after_batch = run_batch, .arg = &v };
	struct cli_list files = { 0 };
	struct cli_list ok_statuses = { 0 };
	const struct cli_option options[] = {
		CLI_FLAG('b', "bodies", &v.bodies,
		         "show the command bodies only, and keep the headers"),
		CLI_LIST(0, "ok-status", "N", &ok_statuses,
		         "take this exit status as success too (1 for grep)"),
		CLI_LIST('f', "file", "FILE", &files, "read this file (standard input)"),
		FILTER_RAW(filter),
		CLI_END,
	};
	struct cli_list words =
		cli_parse(argc, argv,
	                  &(struct cli){
				  .name = "via",
				  .usage = "[OPTION]... COMMAND [ARGUMENT]...",
				  .purpose = "Run a stateless Unix filter on each batch, and carry "
					     "the receipts round it.",
				  .example = "spool get q | via --bodies iconv -f GBK -t UTF-8 | "
					     "hdfsput-route /data/logs",
				  .options = options,
				  .options_first = true,
			  });

	command_open(&v.command, words, ok_statuses);

	int status = filter_run(&filter, files);

	command_close(&v.command);
	buf_free(&v.batch);
	record_free(&v.record);
	return status;
}
