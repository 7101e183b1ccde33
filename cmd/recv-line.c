/* recv-line: take a record a line from the network, and answer OK when it is safe. */
/* Needs: libevent openssl zlib */
#include "net/datagram.h"

struct line_state {
	bool overlong; /* the line being read */
};

static struct record rec;
static bool no_ack;

static void add_line(struct span line, const struct peer *from)
{
	record_init_line(&rec, line);
	server_add(&rec, from);
}

static void reject_piece(struct stream *s, struct span piece)
{
	struct line_state *state = s->state;
	unsigned long long limit = server.options.max_size;

	if (!state->overlong) {
		peer_complain(&s->peer, "a line is over %llu bytes (--max-size)", limit);
		if (!no_ack)
			buf_printf(stream_replies(s), "FAILED: the line is over %llu bytes\n",
			           limit);
	}
	state->overlong = true;
	if (piece.len)
		server_reject(piece, &s->peer, "a piece of a line over --max-size");
}

static void take_line(struct stream *s, struct span line)
{
	struct line_state *state = s->state;

	if (state->overlong || line.len > server.options.max_size) {
		reject_piece(s, line);
		state->overlong = false;
		return;
	}
	add_line(line, &s->peer);
	if (!no_ack)
		buf_add_span(stream_replies(s), SPAN("OK\n"));
}

static size_t take(struct stream *s, struct span in)
{
	const char *start = in.data, *end = span_end(in), *newline;

	for (const char *from = start + s->seen; (newline = memchr(from, '\n', end - from));) {
		take_line(s, span_between(start, newline));
		from = start = newline + 1;
	}
	if ((size_t)(end - start) <= server.options.max_size)
		return (size_t)(start - in.data);
	reject_piece(s, span_between(start, end));
	return in.len;
}

static void end(struct stream *s, struct span rest, const char *cut)
{
	if (rest.len && cut) {
		peer_complain(&s->peer, "a line was left unfinished: %s", cut);
		server_reject(rest, &s->peer, "an unfinished line");
	} else if (rest.len) {
		take_line(s, rest);
	}
}

static void take_datagram(struct span datagram, const struct peer *from)
{
	for (struct span line; span_split(&datagram, '\n', &line);)
		add_line(line, from);
}

int main(int argc, char **argv)
{
	static const struct stream_protocol protocol = {
		.take = take,
		.end = end,
		.state_size = sizeof(struct line_state),
	};
	struct server_options options = SERVER_DEFAULTS(MIB);
	struct transports transports = { 0 };
	const struct cli_option table[] = {
		TRANSPORT_OPTIONS(transports),
		CLI_FLAG('n', "no-ack", &no_ack, "send no replies"),
		SERVER_OPTIONS(options, "the longest line over TCP (1M)"),
		CLI_END,
	};
	const struct cli cli = {
		.name = "recv-line",
		.usage = "[OPTION]... [HOST:]PORT...",
		.purpose = "Receive a record a line, and answer OK once it is stored.",
		.example = "recv-line 44444 | spool put /var/spool/app",
		.options = table,
	};
	struct cli_list addresses = cli_parse(argc, argv, &cli);

	server_open(&options);
	transports_listen(transports, addresses, &protocol, take_datagram);
	server_run();
	record_free(&rec);
	return server_close();
}
