/* avroput: send records to Flume's Avro source or to recv-avro. */
/* Needs: openssl zlib */
#include <stdlib.h>

#include "base/units.h"
#include "collector.h"

#define PARCEL_BYTES (4 * MIB)

static struct collector *collectors, *chosen;
static size_t count, next_in_turn;
static bool balance;
static int64_t refused_at = NEVER; /* when a parcel last found nobody ready */

static const char *pack(struct record *rec, const struct place *place, struct buf *out, void *arg)
{
	(void)place, (void)arg;
	avro_add_event(out, rec);
	return NULL;
}

static bool ready(void *arg)
{
	(void)arg;
	refused_at = clock_now();
	for (size_t i = 0; i < count; i++) {
		chosen = &collectors[(next_in_turn + i) % count];
		if (collector_ready(chosen)) {
			refused_at = NEVER;
			return true;
		}
		/* Being busy is no reason to fail over. */
		if (!balance && !chosen->retry.failures)
			break;
	}
	return false;
}

static void send_parcel(struct parcel *p, void *arg)
{
	(void)arg;
	if (balance)
		next_in_turn = (size_t)(chosen - collectors) + 1;
	collector_send(chosen, p);
}

static void pump(void *arg)
{
	(void)arg;
	for (size_t i = 0; i < count; i++)
		collector_pump(&collectors[i]);
}

static void watch(struct waiter *w, void *arg)
{
	(void)arg;
	for (struct collector *c = collectors; c < collectors + count; c++) {
		collector_watch(c, w);
		if (c->retry.failures && c->retry.due > refused_at)
			waiter_until(w, c->retry.due);
	}
	refused_at = NEVER;
}

static void close_all(void *arg)
{
	(void)arg;
	for (size_t i = 0; i < count; i++)
		collector_free(&collectors[i]);
	free(collectors);
}

static int parse_level(const char *text)
{
	uint64_t level;

	if (!text)
		return -1;
	if (!units_parse_number(span_of(text), &level) || level > 9)
		die_usage("--deflate takes a level from 0 to 9");
	return (int)level;
}

int main(int argc, char **argv)
{
	struct sender sender = {
		.pack = pack,
		.ready = ready,
		.send = send_parcel,
		.pump = pump,
		.watch = watch,
		.close = close_all,
		.give_up = GIVE_UP_DEFAULT,
		.max_records = 100,
		.max_bytes = PARCEL_BYTES,
	};
	struct collector_options o = { .timeout = MINUTE };
	struct tls_files files = { 0 };
	const char *level = NULL;
	bool tls = false;
	const struct cli_option table[] = {
		CLI_FLAG(0, "balance", &balance,
		         "share among the collectors, instead of failing over"),
		CLI_NUMBER(0, "batch", &sender.max_records, "the most records in a call (100)"),
		CLI_NUMBER(0, "window", &o.window,
		           "the most calls unanswered (1 for Flume, 256 for recv-avro)"),
		CLI_DURATION(0, "timeout", &o.timeout,
		             "leave a collector that is silent this long (1m)"),
		CLI_OPTIONAL("deflate", "LEVEL", "1", &level, "compress, at LEVEL 0 to 9 (1)"),
		CLI_FLAG(0, "deflate-outside", &o.deflate_outside,
		         "with TLS, put deflate around it, as Flume 1.10 and later do"),
		CLI_FLAG(0, "tls", &tls, "use TLS; any --tls- option implies it"),
		CLI_TEXT(0, "tls-ca", "FILE", &files.ca, "trust these CAs (the system's)"),
		CLI_TEXT(0, "tls-name", "NAME", &o.tls_name, "the name in the certificates (HOST)"),
		CLI_TEXT(0, "tls-cert", "FILE", &files.cert, "present this certificate chain"),
		CLI_TEXT(0, "tls-key", "FILE", &files.key, "its key (in the certificate's file)"),
		SENDER_OPTIONS(sender),
		CLI_END,
	};
	const struct cli cli = {
		.name = "avroput",
		.usage = "[OPTION]... [HOST:]PORT...",
		.purpose = "Send records to Flume's Avro source or to recv-avro.",
		.example = "spool get /var/spool/app | avroput --deflate first:4141 second:4141",
		.options = table,
	};
	struct cli_list addresses = cli_parse(argc, argv, &cli);

	if (!sender.max_records || o.window > 4096 || !o.timeout)
		die_usage("--batch and --timeout must be above 0, and --window at most 4096");
	if (o.tls_name && !*o.tls_name)
		die_usage("--tls-name must not be empty");
	o.level = parse_level(o.deflate_outside && !level ? "1" : level);
	collectors = xalloc((addresses.count + 1) * sizeof(*collectors));
	do
		collector_init(&collectors[count++], cli_shift(&addresses, "[HOST:]PORT"), &o);
	while (addresses.count);
	sender.window = (o.window ? o.window : WINDOW_IN_ORDER) * count;
	sender_open((struct cli_list){ 0 });
	if (tls || files.ca || files.cert || files.key || o.tls_name)
		o.tls = tls_client(&files);

	int status = sender_run(&sender);

	SSL_CTX_free(o.tls);
	return status;
}
