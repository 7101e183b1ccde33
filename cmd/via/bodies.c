#include "bodies.h"

#include "base/queue.h"
#include "flow/filter.h"

/* Output beyond this is not held for pairing. */
#define PAIRING_LIMIT RECORD_MAX

/* A record of the batch. */
struct item {
	struct span line;
	size_t field_len;  /* up to and with the tab, or 0 */
	size_t start, end; /* of its body and newline in the command's input */
	bool multiline;
};

struct job {
	struct command *command;
	struct queue items;
	struct buf input, output;
	struct record record;
	bool overflowed;
};

static const struct item *item_at(const struct job *job, size_t i)
{
	return queue_at(&job->items, i);
}

static struct span input_of(const struct job *job, const struct item *first,
                            const struct item *last)
{
	return span_between(job->input.data + first->start, job->input.data + last->end);
}

static void list_items(struct job *job, struct span records)
{
	for (struct span line; span_split(&records, '\n', &line);) {
		struct item item = { .line = line, .start = job->input.len };
		struct record *rec = &job->record;

		record_parse(rec, line);
		if (rec->has_field) {
			item.field_len =
				(size_t)((char *)memchr(line.data, '\t', line.len) + 1 - line.data);
			item.multiline = span_end(rec->body) != span_end(line) &&
			                 memchr(rec->body.data, '\n', rec->body.len);
		}
		buf_add_span(&job->input, rec->body);
		buf_add_byte(&job->input, '\n');
		item.end = job->input.len;
		queue_push(&job->items, &item);
	}
}

/* The last of the records from first on that have its headers, and one line each. */
static size_t end_of_run(const struct job *job, size_t first)
{
	const struct item *a = item_at(job, first);
	const struct item *b;
	size_t last = first;

	while (!a->multiline && (b = item_at(job, last + 1)) && b->field_len == a->field_len &&
	       !memcmp(a->line.data, b->line.data, a->field_len) && !b->multiline)
		last++;
	return last;
}

/* Each line becomes a record with the headers of job->record. */
static void emit_lines(struct span lines, void *arg)
{
	struct job *job = arg;

	for (struct span line; span_split(&lines, '\n', &line);) {
		record_set_body(&job->record, line);
		filter_emit(&job->record);
	}
}

/* All the lines together become one. */
static void emit_joined(struct job *job, const struct item *item, struct span lines)
{
	if (!lines.len)
		return;
	record_parse(&job->record, item->line);
	record_set_body(&job->record, (struct span){ lines.data, lines.len - 1 });
	filter_emit(&job->record);
}

static void collect(struct span lines, void *arg)
{
	struct job *job = arg;

	job->overflowed |= job->output.len > PAIRING_LIMIT;
	if (!job->overflowed)
		buf_add_span(&job->output, lines);
}

static bool run_and_collect(struct job *job, struct span input)
{
	job->output.len = 0;
	job->overflowed = false;
	return command_run(job->command, input, collect, job);
}

/*
 * Takes from *output what belongs to each line of input: the next line, or in a selection that line
 * only if it is the same. A stateless command treats equal lines alike, so that cannot mislead.
 */
static struct span take_share(struct span input, struct span *output, bool selection)
{
	const char *start = output->data;

	for (struct span in, out; span_split(&input, '\n', &in);) {
		struct span rest = *output;

		if (span_split(&rest, '\n', &out) && (!selection || span_equal(in, out)))
			*output = rest;
	}
	return span_between(start, output->data);
}

/* False if the output has neither one line for each line of input, nor a selection of them. */
static bool pair_up(struct job *job)
{
	struct span output = buf_span(&job->output);
	bool selection = span_count(output, '\n') != span_count(buf_span(&job->input), '\n');
	struct span left = output;
	const struct item *item;

	if (selection)
		take_share(buf_span(&job->input), &left, true);
	if (job->overflowed || (selection && left.len))
		return false;
	for (size_t i = 0; (item = item_at(job, i)); i++)
		emit_joined(job, item, take_share(input_of(job, item, item), &output, selection));
	return true;
}

/* Right for any stateless command, but it takes a process each time the headers change. */
static bool run_by_headers(struct job *job)
{
	const struct item *item;

	for (size_t i = 0; (item = item_at(job, i)); i++) {
		i = end_of_run(job, i);

		struct span input = input_of(job, item, item_at(job, i));

		record_parse(&job->record, item->line);
		if (!(item->multiline ? run_and_collect(job, input)
		                      : command_run(job->command, input, emit_lines, job)))
			return false;
		if (item->multiline && job->overflowed)
			filter_reject(&job->record, "the command took it beyond 64 MiB");
		else if (item->multiline)
			emit_joined(job, item, buf_span(&job->output));
	}
	return true;
}

static bool run_job(struct job *job)
{
	static bool pairing_failed;

	if (!pairing_failed && end_of_run(job, 0) + 1 < queue_count(&job->items)) {
		if (!run_and_collect(job, buf_span(&job->input)))
			return false;
		if (pair_up(job))
			return true;
		pairing_failed = true;
		diag_note("the lines from '%s' cannot be paired with their records, so it is run "
		          "anew "
		          "whenever the headers change; without --bodies that is not needed",
		          job->command->argv[0]);
	}
	return run_by_headers(job);
}

bool bodies_run(struct command *c, struct span records)
{
	struct job job = { .command = c, .items = QUEUE_OF(struct item) };

	buf_room(&job.input, records.len);
	list_items(&job, records);

	bool succeeded = run_job(&job);

	queue_free(&job.items);
	buf_free(&job.input);
	buf_free(&job.output);
	record_free(&job.record);
	return succeeded;
}
