/* recv-avro: take events from Flume's Avro sink and clients, and from avroput. */
/* Needs: libevent openssl zlib */
#include <stdio.h>

#include "net/stream.h"
#include "text/avro_rpc.h"

struct caller {
	struct avro_frame frame;
	bool greeted;
};

static struct record rec;

static void reply(struct stream *s, enum avro_reply kind, const char *error)
{
	struct caller *c = s->state;

	avro_add_reply(stream_replies(s), c->frame.serial, !c->greeted, kind, error);
	c->greeted = true;
}

static bool refuse(struct stream *s, const char *why)
{
	reply(s, AVRO_ERROR, why);
	stream_refuse(s, why);
	return false;
}

static bool take_call(struct stream *s)
{
	struct caller *c = s->state;
	struct wire w = { .rest = buf_span(&c->frame.message) };
	enum avro_call call = avro_get_call(&w, !c->greeted);
	uint64_t left = 0;

	if (call == AVRO_OTHER_METHOD)
		return refuse(s, "the method is neither append nor appendBatch");
	if (call == AVRO_APPEND && avro_get_event(&w, &rec))
		server_add(&rec, &s->peer);
	while (call == AVRO_APPEND_BATCH && avro_next_item(&w, &left) && avro_get_event(&w, &rec))
		server_add(&rec, &s->peer);
	if (w.failed || w.rest.len) {
		server_rollback();
		return refuse(s, "the request is not valid in Flume's Avro protocol");
	}
	server_commit();
	reply(s, call == AVRO_PING ? AVRO_PONG_IN_ORDER : AVRO_OK, NULL);
	return true;
}

static bool refuse_size(struct stream *s)
{
	char why[128];

	snprintf(why, sizeof(why), AVRO_TOO_BIG ", or is not Avro: over %llu bytes (--max-size)",
	         (unsigned long long)server.options.max_size);
	return refuse(s, why);
}

static size_t take(struct stream *s, struct span in)
{
	struct caller *c = s->state;
	struct span rest = in;
	enum avro_frame_result result;

	while ((result = avro_frame_read(&c->frame, &rest, server.options.max_size))) {
		if (!(result == AVRO_WHOLE ? take_call(s) : refuse_size(s))) {
			s->kept = 0;
			return in.len;
		}
	}
	s->kept = c->frame.started ? c->frame.message.len + 1 : 0;
	if (!s->kept)
		buf_free(&c->frame.message);
	return in.len - rest.len;
}

static void end(struct stream *s, struct span rest, const char *cut)
{
	struct caller *c = s->state;

	if ((s->kept || rest.len) && !server.stopping)
		peer_complain(&s->peer, "a request was left unfinished: %s",
		              cut ? cut : "the connection ended");
	buf_free(&c->frame.message);
}

int main(int argc, char **argv)
{
	static const struct stream_protocol protocol = {
		.take = take,
		.end = end,
		.state_size = sizeof(struct caller),
		.deflate = true,
		.requests = true,
	};
	struct server_options options = SERVER_DEFAULTS(64 * MIB);
	const struct cli_option table[] = {
		SERVER_OPTIONS(options, "the largest request, once inflated (64M)"),
		CLI_END,
	};
	const struct cli cli = {
		.name = "recv-avro",
		.usage = "[OPTION]... [HOST:]PORT...",
		.purpose = "Receive events by Flume's Avro RPC, with or without deflate.",
		.example = "recv-avro 0.0.0.0:4141 | spool put /var/spool/collector",
		.options = table,
	};
	struct cli_list addresses = cli_parse(argc, argv, &cli);

	server_open(&options);
	stream_listen(addresses, &protocol);
	server_run();
	record_free(&rec);
	return server_close();
}
