/*
 * genlog: write a repeatable log like that of a live-video service.
 *
 * Every record has a unique "seq", which tally counts, and a "type" to route by.
 * With the defaults a record is about 300 bytes of JSON.
 */
#include <err.h>
#include <getopt.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <time.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char usage[] =
	"usage: genlog [OPTION]... COUNT\n"
	"  --seed N      choose another log (1)\n"
	"  --first N     the first record's seq (0)\n"
	"  --routes N    distinct values of type (3)\n"
	"  --size BYTES  make every record this long, from 100 to 67108864\n"
	"  --type WHERE  first, last or absent (last)\n"
	"  --text KIND   free text is mixed, ascii, unicode or escaped (mixed)\n"
	"  --plain       text log lines, with seq=N and type=T, instead of JSON\n"
	"  --camel       write type in camelCase: what the main pipeline should deliver\n"
	"  --rate N      write N records a second\n";

enum {
	MIN_SIZE = 100,
	MAX_SIZE = 64 << 20,
	SLACK = 4096,
	EPOCH = 1700000000
};
enum place {
	FIRST,
	LAST,
	ABSENT
};
enum text {
	MIXED,
	ASCII,
	UNICODE,
	ESCAPED
};

static struct {
	uint64_t count, seed, first, routes, size, rate;
	enum place place;
	enum text text;
	bool plain, camel;
} opt = { .seed = 1, .routes = 3, .place = LAST };

/*
 * A shape is a list of members, in which these bytes stand for values:
 * '#' a digit, '^' a digit other than 0, '$' free text, '~' the time, '<' a
 * recent time, '?' a platform. A space separates the members.
 */
static const struct shape {
	const char *type, *members;
} shapes[] = {
	{ "video_info",
	  "\"id\":\"^###################\" \"host_id\":\"^#################\" "
	  "\"lat\":\"^#.######\" \"lon\":\"-^#.#######\" \"likes\":^## \"caption\":\"$\" "
	  "\"state\":\"1\" \"channel\":\"^#\" \"ended_at\":\"~\" \"audience\":^### "
	  "\"forwards\":\"^\" \"archive_url\":null \"rewatches\":0 \"began_at\":\"<\"" },
	{ "user_info",
	  "\"uid\":\"^#################\" \"screen_name\":\"$\" \"motto\":\"\" \"tier\":1 "
	  "\"born_on\":\"\" \"icon\":\"\" \"portrait\":\"\" \"email\":\"m^######@example.org\" "
	  "\"phone\":\"\" \"joined_by\":\"204\" \"last_seen_at\":\"~\" "
	  "\"joined_at\":\"169#######\" "
	  "\"last_changed_at\":\"~\" \"state\":\"3\" \"is_trusted\":\"0\" \"trusted_since\":\"\" "
	  "\"is_vendor\":\"0\" \"rank\":^# \"score\":^#### \"hosting_rank\":0 "
	  "\"hosting_score\":0 \"os\":\"?\"" },
	{ "gift_record", "\"from_id\":\"^#################\" \"item_id\":\"^##\" "
	                 "\"video_id\":\"^###################\" \"gold\":\"^#\"" },
};

static const char *const texts[][4] = {
	[ASCII] = { "nora", "big_sam", "kit", "late show" },
	[UNICODE] = { "晚间直播", "Søren", "Привет", "gig🎸" },
	[ESCAPED] = { "a \\\"hit\\\"", "c:\\\\tv", "caf\\u00e9", "up\\tnext\\n" },
};

static uint64_t state;
static char *line;
static size_t used;
static size_t room; /* how far the members of a sized record may reach */

/* SplitMix64, so that a seed gives the same log with every C library. */
static uint64_t below(uint64_t limit)
{
	uint64_t z = state += 0x9e3779b97f4a7c15;

	z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
	z = (z ^ z >> 27) * 0x94d049bb133111eb;
	return (z ^ z >> 31) % limit;
}

static void put(const char *text)
{
	used = (size_t)(stpcpy(line + used, text) - line);
}

static void put_number(uint64_t n)
{
	char digits[21] = { 0 };
	char *start = digits + sizeof(digits) - 1;

	do
		*--start = (char)('0' + n % 10);
	while ((n /= 10) != 0);
	put(start);
}

static void put_text(void)
{
	static const enum text mix[] = { ASCII, ASCII, UNICODE, UNICODE, ESCAPED };

	/* A log of one hard kind has enough of it to show in a benchmark. */
	for (int words = opt.text >= UNICODE ? 8 : 1; words > 0; words--) {
		enum text kind = opt.text == MIXED ? mix[below(COUNT(mix))] : opt.text;

		put(texts[kind][below(COUNT(texts[kind]))]);
	}
}

/* Expands PATTERN up to its first space, and returns what follows that. */
static const char *expand(const char *pattern, uint64_t now)
{
	for (; *pattern != '\0' && *pattern != ' '; pattern++) {
		switch (*pattern) {
		case '#':
			line[used++] = (char)('0' + below(10));
			break;
		case '^':
			line[used++] = (char)('1' + below(9));
			break;
		case '$':
			put_text();
			break;
		case '~':
			put_number(now);
			break;
		case '<':
			put_number(now - below(3600));
			break;
		case '?':
			put(below(2) ? "android" : "ios");
			break;
		default:
			line[used++] = *pattern;
		}
	}
	return pattern + (*pattern == ' ');
}

/* Adds SEPARATOR and one member if they fit, and advances PATTERN either way. */
static bool put_member(const char *separator, const char **pattern, uint64_t now)
{
	size_t before = used;

	put(separator);
	*pattern = expand(*pattern, now);
	if (used <= room)
		return true;
	used = before;
	return false;
}

static void put_padding(size_t until)
{
	while (used < until)
		line[used++] = (char)('a' + below(4));
}

/* Fills a JSON record to its size with nested values, for a scanner to skip. */
static void put_trace(uint64_t now)
{
	static const char step[] = "{\"call\":\"^###############\",\"us\":^##,\"by\":\"$\"}";
	const char *pattern = step;

	put(",\"trace\":[");
	room += strlen(",\"trace\":[");
	while (put_member("", &pattern, now)) {
		put(",");
		pattern = step;
	}
	put("\"");
	put_padding(room + 2);
	put("\"]");
}

static void json_record(uint64_t seq, uint64_t now, const char *members, const char *type)
{
	char type_member[96];
	const char *closing = opt.place == LAST ? type_member : "";

	snprintf(type_member, sizeof(type_member), ",\"type\":\"%s\"", type);
	put("{");
	if (opt.place == FIRST) {
		put(type_member + 1);
		put(",");
	}
	put("\"seq\":");
	put_number(seq);
	room = SIZE_MAX;
	if (opt.size)
		room = opt.size - strlen(closing) -
		       strlen(",\"trace\":[x\"\"],\"timestamp\":1700000000}\n");
	while (*members != '\0')
		put_member(",", &members, now);
	if (opt.size)
		put_trace(now);
	put(",\"timestamp\":");
	put_number(now);
	put(closing);
	put("}\n");
}

static void plain_record(uint64_t seq, uint64_t now, const char *type)
{
	static const char request[] = "client=10.^.^#.^# GET /live/^#######/? 200 ^###B ^#ms $";
	const char *words = request;
	time_t when = (time_t)now;
	struct tm tm;

	used = strftime(line, SLACK, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&when, &tm));
	put(below(20) ? " INFO seq=" : " WARN seq=");
	put_number(seq);
	if (opt.place != ABSENT) {
		put(" type=");
		put(type);
	}
	room = opt.size ? opt.size - strlen(" ;\n") : SIZE_MAX;
	while (*words != '\0' && put_member(" ", &words, now))
		if (*words == '\0' && opt.size)
			words = request;
	if (opt.size) {
		put(" ");
		put_padding(room + 1);
	}
	put(";\n");
}

/* Done to the finished line, so that --camel changes no other byte. */
static void camel_case(const char *type)
{
	char *from = memmem(line, used, type, strlen(type));
	char *to = from;

	if (!from)
		return;
	for (const char *end = from + strlen(type); from < end; from++)
		*to++ = (char)(*from == '_' ? *++from - 'a' + 'A' : *from);
	memmove(to, from, (size_t)(line + used - from));
	used -= (size_t)(from - to);
}

static void write_record(uint64_t seq)
{
	uint64_t now = EPOCH + seq / 1000;
	uint64_t route = below(opt.routes);
	const struct shape *shape = &shapes[route % COUNT(shapes)];
	const char *type = shape->type;
	char numbered[64];

	if (route >= COUNT(shapes)) {
		snprintf(numbered, sizeof(numbered), "%s_v%llu", type,
		         (unsigned long long)(route / COUNT(shapes)));
		type = numbered;
	}
	used = 0;
	if (opt.plain)
		plain_record(seq, now, type);
	else
		json_record(seq, now, shape->members, type);
	if (opt.camel)
		camel_case(type);
	if (fwrite(line, 1, used, stdout) != used)
		err(EX_IOERR, "cannot write");
}

/* Flushes, and sleeps until WRITTEN records are due. The deadline is absolute, so it never drifts.
 */
static void pace(struct timespec due, uint64_t written)
{
	uint64_t nanos = (uint64_t)due.tv_nsec + written % opt.rate * 1000000000 / opt.rate;

	due.tv_sec += (time_t)(written / opt.rate + nanos / 1000000000);
	due.tv_nsec = (long)(nanos % 1000000000);
	if (fflush(stdout) != 0)
		err(EX_IOERR, "cannot write");
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static uint64_t number(const char *text, uint64_t min, uint64_t max)
{
	char *end;
	uint64_t n = strtoull(text, &end, 10);

	if (end == text || *end != '\0' || n < min || n > max)
		errx(EX_USAGE, "'%s' is not a number from %llu to %llu", text,
		     (unsigned long long)min, (unsigned long long)max);
	return n;
}

static int choice(const char *text, const char *const *names)
{
	for (int i = 0; names[i]; i++)
		if (strcmp(text, names[i]) == 0)
			return i;
	errx(EX_USAGE, "unknown value '%s'; try 'genlog --help'", text);
}

static void parse_options(int argc, char **argv)
{
	static const char *const places[] = { "first", "last", "absent", NULL };
	static const char *const kinds[] = { "mixed", "ascii", "unicode", "escaped", NULL };
	static const struct option options[] = {
		{ "seed", required_argument, NULL, 'S' },
		{ "first", required_argument, NULL, 'f' },
		{ "routes", required_argument, NULL, 'r' },
		{ "size", required_argument, NULL, 's' },
		{ "type", required_argument, NULL, 't' },
		{ "text", required_argument, NULL, 'x' },
		{ "rate", required_argument, NULL, 'R' },
		{ "plain", no_argument, NULL, 'p' },
		{ "camel", no_argument, NULL, 'c' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const uint64_t most = 1000000000000;

	for (int c; (c = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		switch (c) {
		case 'S':
			opt.seed = number(optarg, 0, UINT64_MAX);
			break;
		case 'f':
			opt.first = number(optarg, 0, most);
			break;
		case 'r':
			opt.routes = number(optarg, 1, 10000000);
			break;
		case 's':
			opt.size = number(optarg, MIN_SIZE, MAX_SIZE);
			break;
		case 't':
			opt.place = (enum place)choice(optarg, places);
			break;
		case 'x':
			opt.text = (enum text)choice(optarg, kinds);
			break;
		case 'R':
			opt.rate = number(optarg, 1, 1000000000);
			break;
		case 'p':
			opt.plain = true;
			break;
		case 'c':
			opt.camel = true;
			break;
		default:
			fputs(usage, c == 'h' ? stdout : stderr);
			exit(c == 'h' ? 0 : EX_USAGE);
		}
	}
	if (optind != argc - 1)
		errx(EX_USAGE, "one COUNT is needed; try 'genlog --help'");
	opt.count = number(argv[optind], 0, most);
}

int main(int argc, char **argv)
{
	struct timespec start;

	parse_options(argc, argv);
	state = opt.seed;
	line = malloc(opt.size + SLACK);
	if (!line)
		err(EX_OSERR, "cannot allocate a record");
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (uint64_t i = 0; i < opt.count; i++) {
		/* Bursts of 10 ms, as from a program that buffers its log. */
		if (opt.rate && i % (opt.rate / 100 ? opt.rate / 100 : 1) == 0)
			pace(start, i);
		write_record(opt.first + i);
	}
	free(line);
	if (fclose(stdout) != 0)
		err(EX_IOERR, "cannot write");
	return 0;
}
