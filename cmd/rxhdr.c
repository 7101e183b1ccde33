/* rxhdr: set headers from what a regex captures, or from which regex matches. */
/* Needs: libpcre2-8 */
#include <stdlib.h>

#include "base/stats.h"
#include "flow/filter.h"
#include "text/regex.h"
#include "text/timestamp.h"

/* A header to be set, or with --values a column. */
struct column {
	struct span name;
	unsigned group;
	bool is_time;
};

struct rule {
	struct regex *regex;
	struct span value; /* from --when; otherwise its data is NULL, and the groups are used */
};

struct rxhdr {
	struct rule *rules;
	struct column *columns;
	size_t rule_count, column_count;
	struct span source; /* the header to match, if not the body */
	const char *fallback;
	bool values;
	struct timestamp_options time;
	struct buf subject, line;
	uint64_t *unmatched;
};

/* Appends text so that it keeps to one line, and to one column unless it is the last. */
static void add_cell(struct buf *line, struct span text, bool last)
{
	if (last && !memchr(text.data, '\n', text.len)) {
		buf_add_span(line, text);
		return;
	}
	for (const char *p = text.data; p < span_end(text); p++) {
		if (*p == '\n' || (*p == '\t' && !last))
			buf_add(line, *p == '\n' ? "\\n" : "\\t", 2);
		else
			buf_add_byte(line, *p);
	}
}

static enum verdict write_values(struct rxhdr *x, struct record *rec)
{
	add_cell(&x->line, rec->body, true);
	/* A captured "@@a=b" must not pass for headers further on. */
	if (record_has_field(buf_span(&x->line))) {
		buf_add_byte(&x->line, 0);
		memmove(x->line.data + 1, x->line.data, x->line.len - 1);
		x->line.data[0] = '\\';
	}
	filter_emit_line(buf_span(&x->line));
	x->line.len = 0;
	return RECORD_CONSUMED;
}

/* value is NULL if there is none. */
static void put(struct rxhdr *x, struct record *rec, const struct column *c, struct span *value)
{
	if (value && c->is_time) {
		if (!timestamp_set(&x->time, rec, *value) || !record_get(rec, c->name, value))
			value = NULL;
	} else if (value && !x->values) {
		record_set(rec, c->name, *value);
	}
	if (x->values) {
		add_cell(&x->line, value ? *value : SPAN(""), false);
		buf_add_byte(&x->line, '\t');
	}
}

static bool find_subject(struct rxhdr *x, struct record *rec, struct span *subject)
{
	if (!regex_subject(rec, x->source, subject))
		return false;
	if (x->source.len) {
		/* Setting one header moves the others, and the groups point into this one. */
		x->subject.len = 0;
		buf_add_span(&x->subject, *subject);
		*subject = buf_span(&x->subject);
	}
	return true;
}

static enum verdict label(struct record *rec, void *arg)
{
	struct rxhdr *x = arg;
	enum regex_result result = REGEX_NO_MATCH;
	const struct rule *rule = x->rules;
	struct span subject;

	if (find_subject(x, rec, &subject))
		while ((result = regex_match(rule->regex, subject)) == REGEX_NO_MATCH &&
		       rule < x->rules + x->rule_count - 1)
			rule++;
	*x->unmatched += result == REGEX_NO_MATCH;
	for (const struct column *c = x->columns; c < x->columns + x->column_count; c++) {
		struct span value = rule->value;
		bool known = result == REGEX_MATCH &&
		             (value.data || regex_group(rule->regex, c->group, &value));

		if (!known && x->fallback && result != REGEX_LIMIT) {
			value = span_of(x->fallback);
			known = true;
		}
		put(x, rec, c, known ? &value : NULL);
	}
	return x->values ? write_values(x, rec) : RECORD_PASS;
}

/* Returns whether one of the columns is the time. */
static bool choose_columns(struct rxhdr *x, struct cli_list names)
{
	const struct regex *regex = x->rules->value.data ? NULL : x->rules->regex;
	unsigned groups = regex ? regex_group_count(regex) : 0;
	unsigned most = groups ? groups : 1;
	bool has_time = false;

	if (names.count > most && !regex)
		die_usage("--when sets one header, but -n names %zu", names.count);
	if (names.count > most)
		die_usage("-n names %zu headers, but the regex has %u group%s", names.count, groups,
		          groups == 1 ? "" : "s");
	x->columns = xalloc(most * sizeof(*x->columns));
	for (unsigned i = 0; i < most; i++) {
		const char *name = i < names.count ? names.items[i]
		                   : groups        ? regex_group_name(regex, i + 1)
		                                   : NULL;

		if (!name && !i && x->time.format &&
		    !(groups && regex_group_named(regex, SPAN(TIMESTAMP_HEADER))))
			name = TIMESTAMP_HEADER;
		if (!name && (!x->values || names.count))
			continue;

		bool is_time = name && !strcmp(name, TIMESTAMP_HEADER);

		x->columns[x->column_count++] =
			(struct column){ name ? record_header_name(name) : SPAN(""),
			                 groups ? i + 1 : 0, is_time };
		has_time |= is_time;
	}
	if (!x->column_count)
		die_usage(
			"there is no header to set: give -n NAME, or name a group as (?<NAME>...)");
	return has_time;
}

int main(int argc, char **argv)
{
	struct rxhdr x = { 0 };
	struct filter filter = { .each = label, .arg = &x, .sets_headers = true };
	struct cli_list names = { 0 };
	struct cli_list whens = { 0 };
	const char *source = NULL;
	bool caseless = false;
	const struct cli_option options[] = {
		CLI_LIST('n', "name", "NAME", &names, "the header for the next group"),
		CLI_PAIRS('w', "when", "REGEX VALUE", &whens,
		          "set VALUE if REGEX is the first to match"),
		CLI_TEXT('d', "default", "VALUE", &x.fallback, "set VALUE if nothing matches"),
		REGEX_OPTIONS(source, caseless),
		TIMESTAMP_OPTIONS(x.time),
		CLI_FLAG(0, "values", &x.values, "write plain VALUE<TAB>body lines, not records"),
		FILTER_RAW(filter),
		CLI_END,
	};
	struct cli_list operands = cli_parse(
		argc, argv,
		&(struct cli){
			.name = "rxhdr",
			.usage = "[OPTION]... [-n NAME]... REGEX [FILE]...\n"
				 "[OPTION]... -n NAME --when REGEX VALUE... [FILE]...",
			.purpose = "Set headers from what a regex captures, or from which regex "
				   "matches.",
			.example = "rxhdr -n logType '\"type\"\\s*:\\s*\"(\\w+)\"' app.log",
			.options = options,
		});

	x.rule_count = whens.count ? whens.count / 2 : 1;
	x.rules = xalloc(x.rule_count * sizeof(*x.rules));
	for (size_t i = 0; i < x.rule_count; i++) {
		const char *pattern =
			whens.count ? whens.items[2 * i] : cli_shift(&operands, "REGEX");

		x.rules[i].regex = regex_compile(pattern, caseless ? REGEX_CASELESS : 0);
		if (whens.count)
			x.rules[i].value = span_of(whens.items[2 * i + 1]);
	}
	if (source)
		x.source = record_header_name(source);
	timestamp_prepare(&x.time, choose_columns(&x, names));
	x.unmatched = stats_counter("with no match", !x.fallback);

	int status = filter_run(&filter, operands);

	for (size_t i = 0; i < x.rule_count; i++)
		regex_free(x.rules[i].regex);
	free(x.rules);
	free(x.columns);
	buf_free(&x.subject);
	buf_free(&x.line);
	return status;
}
