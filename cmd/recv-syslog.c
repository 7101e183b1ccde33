/* recv-syslog: take syslog messages from the network, with their prefix as headers. */
/* Needs: libevent openssl zlib */
#include "base/stats.h"
#include "net/datagram.h"
#include "text/syslog.h"
#include "text/timestamp.h"

#define STATUS_HEADER SPAN("flume.syslog.status")

enum keep {
	KEEP_PRIORITY,
	KEEP_VERSION,
	KEEP_TIMESTAMP,
	KEEP_HOSTNAME,
	KEEP_ALL,
	KEEP_KINDS
};

static bool keeps[KEEP_KINDS], keeps_any;
static struct record rec;
static struct syslog parsed;
static struct buf body;
static uint64_t *invalid, *incomplete;

static void parse_keep(const char *list)
{
	static const char *const names[] = { "priority", "version", "timestamp",
		                             "hostname", "all",     NULL };

	for (struct span rest = span_of(list), name; span_split(&rest, ',', &name);) {
		body.len = 0;
		buf_add_span(&body, name);
		keeps_any = keeps[cli_choose("--keep", buf_text(&body), names)] = true;
	}
}

static void keep_part(enum keep kind, struct span part)
{
	if (keeps[kind] && part.len) {
		buf_add_span(&body, part);
		buf_add_byte(&body, ' ');
	}
}

static struct span body_of(struct span message)
{
	if (keeps[KEEP_ALL])
		return message;
	if (!keeps_any || parsed.rest.len == message.len)
		return parsed.rest;
	body.len = 0;
	if (keeps[KEEP_PRIORITY])
		buf_printf(&body, "<%d>", parsed.priority);
	keep_part(KEEP_VERSION, parsed.version);
	keep_part(KEEP_TIMESTAMP, parsed.stamp);
	keep_part(KEEP_HOSTNAME, parsed.host);
	buf_add_span(&body, parsed.rest);
	return buf_span(&body);
}

/* By hand, as printf would take longer than all the rest of a message. */
static void append_number(struct span name, uint64_t number)
{
	char digits[20], *end = digits + sizeof(digits), *at = end;

	do
		*--at = (char)('0' + number % 10);
	while (number /= 10);
	record_append(&rec, name, span_between(at, end));
}

static void start_record(struct span message)
{
	record_init(&rec, body_of(message));
	append_number(SPAN("Facility"), (uint64_t)parsed.priority / 8);
	append_number(SPAN("Severity"), (uint64_t)parsed.priority % 8);
	append_number(SPAN("priority"), (uint64_t)parsed.priority);
	if (parsed.version.len)
		record_append(&rec, SPAN("version"), parsed.version);
	if (parsed.host.len)
		record_append(&rec, SPAN("host"), parsed.host);
	if (parsed.timed && parsed.wall >= 0)
		append_number(SPAN(TIMESTAMP_HEADER), (uint64_t)parsed.wall);
}

static void add_message(struct span message, enum syslog_frame kind, const struct peer *from)
{
	if (kind == SYSLOG_WHOLE && message.len && message.data[message.len - 1] == '\n')
		message.len--;
	bool valid = kind != SYSLOG_LATER_PIECE && syslog_parse(&parsed, message);

	if (valid)
		start_record(message);
	else
		record_init(&rec, message);
	if (!message.len || (!valid && kind == SYSLOG_WHOLE && record_is_blank(&rec)))
		return;
	if (kind != SYSLOG_WHOLE) {
		record_append(&rec, STATUS_HEADER, SPAN("Incomplete"));
		++*incomplete;
	} else if (!valid) {
		record_append(&rec, STATUS_HEADER, SPAN("Invalid"));
		++*invalid;
	}
	server_add(&rec, from);
}

static size_t take(struct stream *s, struct span in)
{
	struct span rest = in, message;
	enum syslog_frame kind;

	while ((kind = syslog_next(s->state, &rest, server.options.max_size, &message))) {
		if (kind == SYSLOG_FIRST_PIECE)
			peer_complain(
				&s->peer,
				"a message is over %llu bytes (--max-size), and goes in pieces",
				(unsigned long long)server.options.max_size);
		add_message(message, kind, &s->peer);
	}
	return in.len - rest.len;
}

static void end(struct stream *s, struct span rest, const char *cut)
{
	const struct syslog_framer *framer = s->state;

	if (!cut && syslog_is_cut_short(framer, rest))
		cut = "the connection ended before its count";
	if (rest.len && cut)
		peer_complain(&s->peer, "a message was left unfinished: %s", cut);
	if (framer->in_pieces)
		add_message(rest, SYSLOG_LATER_PIECE, &s->peer);
	else
		add_message(rest, cut ? SYSLOG_FIRST_PIECE : SYSLOG_WHOLE, &s->peer);
}

static void take_datagram(struct span datagram, const struct peer *from)
{
	/* Python's logging, among others, sends the end of its string. */
	if (datagram.len && !datagram.data[datagram.len - 1])
		datagram.len--;
	add_message(datagram, SYSLOG_WHOLE, from);
}

int main(int argc, char **argv)
{
	static const struct stream_protocol protocol = {
		.take = take,
		.end = end,
		.state_size = sizeof(struct syslog_framer),
	};
	struct server_options options = SERVER_DEFAULTS(MIB);
	struct transports transports = { 0 };
	const char *keep = "", *zone = NULL;
	const struct cli_option table[] = {
		TRANSPORT_OPTIONS(transports),
		CLI_TEXT('k', "keep", "PARTS", &keep,
		         "leave in the body: all, or of priority,version,timestamp,hostname"),
		CLI_TEXT(0, "tz", "ZONE", &zone, "the zone of times that name none (local)"),
		SERVER_OPTIONS(options, "cut longer TCP messages into pieces (1M)"),
		CLI_END,
	};
	const struct cli cli = {
		.name = "recv-syslog",
		.usage = "[OPTION]... [HOST:]PORT...",
		.purpose = "Receive syslog messages, and put their priority, host and time in "
			   "headers.",
		.example = "recv-syslog --tcp --udp 0.0.0.0:5140 | spool put /var/spool/syslog",
		.options = table,
	};
	struct cli_list addresses = cli_parse(argc, argv, &cli);

	parse_keep(keep);
	if (zone)
		clock_set_zone(zone);
	invalid = stats_counter("not syslog", true);
	incomplete = stats_counter("incomplete", true);
	server_open(&options);
	transports_listen(transports, addresses, &protocol, take_datagram);
	server_run();
	record_free(&rec);
	buf_free(&body);
	return server_close();
}
