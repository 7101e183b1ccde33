/* rxsub: replace what a regex matches. */
/* Needs: libpcre2-8 */
#include <ctype.h>

#include "base/queue.h"
#include "base/stats.h"
#include "base/units.h"
#include "flow/filter.h"
#include "text/regex.h"

#define NO_GROUP (-1)

/* A part of the replacement: some text, and then a group. */
struct piece {
	struct span text;
	int group;
};

struct rxsub {
	struct regex *regex;
	struct queue pieces;
	struct span source; /* the header to change, if not the body */
	bool first_only;
	struct buf patch, whole;
	uint64_t *unmatched;
};

static void add_replacement(struct rxsub *x)
{
	struct span group;

	for (const struct piece *p = queue_at(&x->pieces, 0);; p++) {
		buf_add_span(&x->patch, p->text);
		if (!p->text.data)
			return;
		if (p->group != NO_GROUP && regex_group(x->regex, (unsigned)p->group, &group))
			buf_add_span(&x->patch, group);
	}
}

/* Puts x->patch in the place of cut, which lies in subject. */
static void apply(struct rxsub *x, struct record *rec, struct span subject, struct span cut)
{
	struct span patch = buf_span(&x->patch);
	struct span old = x->source.len ? subject : rec->body;

	if (!x->source.len && !memchr(patch.data, '\n', patch.len)) {
		record_patch(rec, cut, patch);
		return;
	}
	buf_clear(&x->whole);
	buf_add_span(&x->whole, span_between(old.data, cut.data));
	buf_add_span(&x->whole, patch);
	buf_add_span(&x->whole, span_between(span_end(cut), span_end(old)));
	if (x->source.len)
		record_set(rec, x->source, buf_span(&x->whole));
	else
		record_set_body(rec, buf_span(&x->whole));
}

static enum verdict substitute(struct record *rec, void *arg)
{
	struct rxsub *x = arg;
	struct span subject;
	struct span match;
	enum regex_result result = regex_subject(rec, x->source, &subject)
	                                   ? regex_match(x->regex, subject)
	                                   : REGEX_NO_MATCH;

	if (result == REGEX_NO_MATCH) {
		++*x->unmatched;
		return RECORD_PASS;
	}

	struct span cut = { subject.data, 0 }; /* from the first match to the end of the last */

	buf_clear(&x->patch);
	for (bool first = true; result == REGEX_MATCH; first = false) {
		regex_group(x->regex, 0, &match);
		if (!first)
			buf_add_span(&x->patch, span_between(span_end(cut), match.data));
		cut = span_between(first ? match.data : cut.data, span_end(match));
		add_replacement(x);
		if (x->patch.len > RECORD_MAX)
			return filter_reject(rec, "the replacements would take it beyond 64 MiB");
		result = x->first_only ? REGEX_NO_MATCH : regex_next(x->regex);
	}
	/* It may hold just what was to be hidden, so it cannot pass as it is. */
	if (result == REGEX_LIMIT)
		return filter_reject(rec, REGEX_LIMIT_REASON);
	apply(x, rec, subject, cut);
	return RECORD_PASS;
}

/* Takes N or {NAME} from the front of *rest, and returns that group. */
static int take_group(const struct regex *regex, struct span *rest)
{
	const char *close = *rest->data == '{' ? strchr(rest->data, '}') : NULL;
	unsigned groups = regex_group_count(regex);
	struct span name = { rest->data, 1 };
	uint64_t group;

	if (close)
		name = span_between(rest->data + 1, close);
	else if (!isdigit((unsigned char)*rest->data))
		die_usage("'$' in the replacement needs a group, as in $1 or ${name}; write $$ for "
		          "a dollar sign");
	else /* $12 is $1 and a 2, unless there are twelve groups. */
		while (units_parse_number((struct span){ name.data, name.len + 1 }, &group) &&
		       group <= groups && *name.data != '0')
			name.len++;
	if (units_parse_number(name, &group) ? group > groups
	                                     : !(group = regex_group_named(regex, name)))
		die_usage("the replacement uses group '%.*s', which the regex lacks",
		          SPAN_ARGS(name));
	*rest = span_skip(*rest, name.len + (close ? 2 : 0));
	return (int)group;
}

/* The pieces end with one that has no text. */
static void parse_replacement(struct rxsub *x, const char *replacement)
{
	for (struct span rest = span_of(replacement); rest.len;) {
		struct piece piece = { { rest.data, strcspn(rest.data, "$\\") }, NO_GROUP };

		if (!piece.text.len) {
			char sign = rest.data[0];
			char next = rest.data[1];

			rest = span_skip(rest, 1);
			if (sign == '$' ? next != '$' : isdigit((unsigned char)next))
				piece.group = take_group(x->regex, &rest);
			else if (!next)
				die_usage(
					"the replacement ends in a backslash; write \\\\ for one");
			else
				piece.text = (struct span){ next == 'n'   ? "\n"
					                    : next == 'r' ? "\r"
					                    : next == 't' ? "\t"
					                                  : rest.data,
					                    1 };
		}
		rest = span_skip(rest, piece.text.len);
		queue_push(&x->pieces, &piece);
	}
}

int main(int argc, char **argv)
{
	struct rxsub x = { .pieces = QUEUE_OF(struct piece) };
	struct filter filter = { .each = substitute, .arg = &x };
	const char *source = NULL;
	bool caseless = false;
	bool fixed = false;
	const struct cli_option options[] = {
		CLI_FLAG('1', "first", &x.first_only,
		         "replace only the first match in each record"),
		CLI_FLAG('F', "fixed", &fixed, "take REGEX and REPLACEMENT as fixed strings"),
		REGEX_OPTIONS(source, caseless),
		FILTER_RAW(filter),
		CLI_END,
	};
	struct cli_list operands =
		cli_parse(argc, argv,
	                  &(struct cli){
				  .name = "rxsub",
				  .usage = "[OPTION]... REGEX REPLACEMENT [FILE]...",
				  .purpose = "Replace every match of a regex. $1 and ${name} stand "
					     "for its groups.",
				  .example = "rxsub '(password=)\\S+' '$1***' app.log",
				  .options = options,
			  });
	const char *pattern = cli_shift(&operands, "REGEX");
	const char *replacement = cli_shift(&operands, "REPLACEMENT");

	x.regex = regex_compile(pattern,
	                        (caseless ? REGEX_CASELESS : 0) | (fixed ? REGEX_LITERAL : 0));
	if (fixed)
		queue_push(&x.pieces, &(struct piece){ span_of(replacement), NO_GROUP });
	else
		parse_replacement(&x, replacement);
	queue_push(&x.pieces, &(struct piece){ .group = NO_GROUP });
	if (source)
		x.source = record_header_name(source);
	x.unmatched = stats_counter("with no match", false);

	int status = filter_run(&filter, operands);

	regex_free(x.regex);
	queue_free(&x.pieces);
	buf_free(&x.patch);
	buf_free(&x.whole);
	return status;
}
