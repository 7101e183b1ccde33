/* rxkeep: pass on the records that a regex matches. */
/* Needs: libpcre2-8 */
#include "flow/filter.h"
#include "text/regex.h"

struct rxkeep {
	struct regex *regex;
	struct span source; /* the header to match, if not the body */
	bool invert;
};

static enum verdict keep(struct record *rec, void *arg)
{
	const struct rxkeep *x = arg;
	struct span subject;
	enum regex_result result = regex_subject(rec, x->source, &subject)
	                                   ? regex_match(x->regex, subject)
	                                   : REGEX_NO_MATCH;

	if (result == REGEX_LIMIT)
		return filter_reject(rec, REGEX_LIMIT_REASON);
	return (result == REGEX_MATCH) != x->invert ? RECORD_PASS : RECORD_DROP;
}

int main(int argc, char **argv)
{
	struct rxkeep x = { 0 };
	struct filter filter = { .each = keep, .arg = &x };
	const char *source = NULL;
	bool caseless = false;
	bool fixed = false;
	const struct cli_option options[] = {
		CLI_FLAG('v', "invert", &x.invert, "pass on the records that do not match"),
		CLI_FLAG('F', "fixed", &fixed, "take REGEX as a fixed string"),
		REGEX_OPTIONS(source, caseless),
		FILTER_RAW(filter),
		CLI_END,
	};
	struct cli_list operands = cli_parse(
		argc, argv,
		&(struct cli){
			.name = "rxkeep",
			.usage = "[OPTION]... REGEX [FILE]...",
			.purpose = "Pass on the records that a regex matches, and drop the rest.",
			.example = "rxkeep -v '\\bDEBUG\\b' app.log",
			.options = options,
		});

	x.regex = regex_compile(cli_shift(&operands, "REGEX"),
	                        (caseless ? REGEX_CASELESS : 0) | (fixed ? REGEX_LITERAL : 0));
	if (source)
		x.source = record_header_name(source);

	int status = filter_run(&filter, operands);

	regex_free(x.regex);
	return status;
}
