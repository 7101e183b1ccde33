/* sethdr: set fixed, time, host and UUID headers, and remove headers. */
/* Needs: libpcre2-8 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "base/host.h"
#include "base/wire.h"
#include "flow/filter.h"
#include "text/regex.h"

#define UUID_BYTES 16
#define UUID_LEN 36

struct sethdr;

struct setting {
	struct span name, value;
	struct span (*make)(struct sethdr *x); /* for a value that changes */
};

struct sethdr {
	struct setting *settings;
	struct regex **patterns;
	size_t setting_count, pattern_count;
	struct cli_list removals;
	bool keep, strip;
	struct buf time, uuid, kept;
	int64_t wall;                          /* that time spells */
	unsigned char random[16 * UUID_BYTES]; /* as much as getrandom always gives whole */
	size_t random_left;
};

static struct span make_time(struct sethdr *x)
{
	int64_t now = clock_wall();

	if (now != x->wall) {
		x->wall = now;
		x->time.len = 0;
		buf_printf(&x->time, "%" PRId64, now);
	}
	return buf_span(&x->time);
}

/* x->uuid holds the prefix and room for the rest. */
static struct span make_uuid(struct sethdr *x)
{
	if (!x->random_left) {
		x->random_left = sizeof(x->random);
		if (getrandom(x->random, sizeof(x->random), 0) != sizeof(x->random))
			die(STATUS_SYSTEM, "cannot get random bytes: %m");
	}
	x->random_left -= UUID_BYTES;

	unsigned char *bytes = x->random + x->random_left;
	char *out = x->uuid.data + x->uuid.len - UUID_LEN;

	bytes[6] = (bytes[6] & 0x0f) | 0x40; /* version 4 */
	bytes[8] = (bytes[8] & 0x3f) | 0x80; /* the variant of RFC 4122 */
	for (int i = 0; i < UUID_BYTES; i++) {
		if (i == 4 || i == 6 || i == 8 || i == 10)
			*out++ = '-';
		*out++ = "0123456789abcdef"[bytes[i] >> 4];
		*out++ = "0123456789abcdef"[bytes[i] & 15];
	}
	return buf_span(&x->uuid);
}

/* Rebuilds the field in one pass, however many headers go. False if a regex reached its limit. */
static bool remove_matching(struct sethdr *x, struct record *rec)
{
	struct wire kept;
	struct span name;
	struct span value;
	bool any = false;

	x->kept.len = 0;
	for (size_t at = 0; record_next_header(rec, &at, &name, &value);) {
		enum regex_result result = REGEX_NO_MATCH;

		for (size_t i = 0; result == REGEX_NO_MATCH && i < x->pattern_count; i++)
			result = regex_match(x->patterns[i], name);
		if (result == REGEX_LIMIT)
			return false;
		any |= result == REGEX_MATCH;
		if (result == REGEX_NO_MATCH) {
			wire_add_span(&x->kept, name);
			wire_add_span(&x->kept, value);
		}
	}
	if (!any)
		return true;
	record_strip(rec);
	rec->has_field = true;
	for (kept = (struct wire){ .rest = buf_span(&x->kept) }; kept.rest.len;) {
		name = wire_span(&kept);
		record_append(rec, name, wire_span(&kept));
	}
	return true;
}

static enum verdict change(struct record *rec, void *arg)
{
	struct sethdr *x = arg;
	struct span old;

	if (x->strip)
		record_strip(rec);
	if (x->pattern_count && !remove_matching(x, rec))
		return filter_reject(rec, REGEX_LIMIT_REASON);
	for (size_t i = 0; i < x->removals.count; i++)
		record_remove(rec, span_of(x->removals.items[i]));

	/* Our own names all differ, so on a bare record there is nothing to look for. */
	bool bare = !rec->has_field;

	for (const struct setting *s = x->settings; s < x->settings + x->setting_count; s++) {
		if (!bare && x->keep && record_get(rec, s->name, &old))
			continue;
		(bare ? record_append : record_set)(rec, s->name, s->make ? s->make(x) : s->value);
	}
	return RECORD_PASS;
}

static void add(struct sethdr *x, struct span name, const char *value,
                struct span (*make)(struct sethdr *))
{
	char *text = span_dup(name);

	record_header_name(text);
	for (size_t i = 0; i < x->setting_count; i++)
		if (span_equal(x->settings[i].name, name))
			die_usage("the header '%s' is set twice", text);
	free(text);
	x->settings = xrealloc(x->settings, x->setting_count + 1, sizeof(*x->settings));
	x->settings[x->setting_count++] = (struct setting){ name, span_of(value), make };
}

/* Takes the NAME=VALUE operands, and leaves the files. */
static void add_pairs(struct sethdr *x, struct cli_list *operands)
{
	size_t files = 0;

	for (size_t i = 0; i < operands->count; i++) {
		const char *word = operands->items[i];
		const char *stop = word + strcspn(word, "=/");

		if (*stop == '=')
			add(x, span_between(word, stop), stop + 1, NULL);
		else
			operands->items[files++] = word;
	}
	operands->count = files;
}

int main(int argc, char **argv)
{
	struct sethdr x = { 0 };
	struct filter filter = { .each = change, .arg = &x };
	struct cli_list patterns = { 0 };
	const char *time = NULL, *host = NULL, *fqdn = NULL, *ip = NULL, *uuid = NULL,
		   *prefix = NULL;
	const struct cli_option options[] = {
		CLI_OPTIONAL("timestamp", "NAME", "timestamp", &time,
		             "the time now, in epoch milliseconds (timestamp)"),
		CLI_OPTIONAL("host", "NAME", "host", &host, "this machine's host name (host)"),
		CLI_OPTIONAL("fqdn", "NAME", "fqdn", &fqdn, "its full name (fqdn)"),
		CLI_OPTIONAL("ip", "NAME", "ip", &ip, "its address (ip)"),
		CLI_OPTIONAL("uuid", "NAME", "id", &uuid, "a new random UUID (id)"),
		CLI_TEXT(0, "uuid-prefix", "TEXT", &prefix, "put this before each UUID"),
		CLI_FLAG('k', "keep-existing", &x.keep, "set only the headers that a record lacks"),
		CLI_LIST('r', "remove", "NAME", &x.removals, "remove this header"),
		CLI_LIST(0, "remove-matching", "REGEX", &patterns,
		         "remove those whose whole names match"),
		CLI_FLAG(0, "strip", &x.strip, "remove every header, and the field"),
		FILTER_RAW(filter),
		CLI_END,
	};
	struct cli_list operands =
		cli_parse(argc, argv,
	                  &(struct cli){
				  .name = "sethdr",
				  .usage = "[OPTION]... [NAME=VALUE]... [FILE]...",
				  .purpose = "Set and remove headers. Removal comes first.",
				  .example = "sethdr --timestamp --host site=berlin app.log",
				  .options = options,
			  });

	if (time)
		add(&x, span_of(time), "", make_time);
	if (host)
		add(&x, span_of(host), host_name(), NULL);
	if (fqdn)
		add(&x, span_of(fqdn), host_fqdn(), NULL);
	if (ip)
		add(&x, span_of(ip), host_address(), NULL);
	if (uuid)
		add(&x, span_of(uuid), "", make_uuid);
	else if (prefix)
		die_usage("--uuid-prefix needs --uuid");
	buf_printf(&x.uuid, "%s%*s", prefix ? prefix : "", UUID_LEN, "");
	add_pairs(&x, &operands);
	for (size_t i = 0; i < x.removals.count; i++)
		record_header_name(x.removals.items[i]);
	x.patterns = xalloc((patterns.count + 1) * sizeof(struct regex *));
	for (; x.pattern_count < patterns.count; x.pattern_count++)
		x.patterns[x.pattern_count] =
			regex_compile(patterns.items[x.pattern_count], REGEX_WHOLE);
	if (!x.setting_count && !x.removals.count && !patterns.count && !x.strip)
		die_usage("there is nothing to set or remove");
	filter.sets_headers = x.setting_count > 0;

	int status = filter_run(&filter, operands);

	while (x.pattern_count)
		regex_free(x.patterns[--x.pattern_count]);
	free((void *)x.patterns);
	free(x.settings);
	buf_free(&x.time);
	buf_free(&x.uuid);
	buf_free(&x.kept);
	return status;
}
