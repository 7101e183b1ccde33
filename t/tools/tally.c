/*
 * tally: count what a pipeline did to numbered records.
 *
 * A record's number is its "seq":N or seq=N, or else the digits that start it.
 * A header field before the body is ignored. Under a folder, each subfolder is
 * a route, read in the order of its file names; in a stream, each type is.
 */
#include <err.h>
#include <fts.h>
#include <getopt.h>
#include <search.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

static const char usage[] =
	"usage: tally [OPTION]... COUNT [PATH]...\n"
	"Reads files and folders (.zst and .gz too), or stdin, which should hold records\n"
	"0 to COUNT-1 once each. Prints the counts, and exits 1 if a fault is among them.\n"
	"  --first N      the numbers start at N\n"
	"  --expect FILE  a record is torn unless it is the same as in FILE\n"
	"  --routed       a record is misrouted unless its folder is named after its type\n"
	"  --allow FAULT  accept lost, doubled, torn, disordered, misrouted, hidden or empty\n";

enum fault {
	LOST,
	DOUBLED,
	TORN,
	DISORDERED,
	MISROUTED,
	HIDDEN,
	EMPTY,
	FAULTS
};
enum {
	EXAMPLES = 3
};

static const char *const fault_names[FAULTS] = {
	"lost", "doubled", "torn", "disordered", "misrouted", "hidden", "empty",
};

struct route {
	uint64_t name; /* a hash */
	uint64_t next; /* one more than the highest index so far */
};

static uint64_t count, first, records, faults[FAULTS];
static bool allowed[FAULTS], routed;
static bool *seen;
static uint64_t *expected; /* a hash for each record, with --expect */
static void *routes;

static void note(enum fault fault, const char *file, const char *text)
{
	int shown = (int)strcspn(text, "\n");

	if (faults[fault]++ < EXAMPLES && !allowed[fault])
		warnx("%s: %s: %.*s", fault_names[fault], file, shown < 200 ? shown : 200, text);
}

static void *allocate(size_t items, size_t size)
{
	void *memory = calloc(items + 1, size);

	if (!memory)
		err(EX_OSERR, "cannot allocate");
	return memory;
}

static uint64_t hash(const char *bytes, size_t len)
{
	uint64_t h = len;

	for (size_t at = 0; at < len; at += sizeof(h)) {
		uint64_t word = 0;

		memcpy(&word, bytes + at, len - at < sizeof(h) ? len - at : sizeof(h));
		h = (h ^ word) * 0x9e3779b97f4a7c15;
		h ^= h >> 29;
	}
	return h;
}

/* Returns what follows the JSON or the plain form of a field's name, or NULL. */
static const char *field(const char *body, const char *json, const char *plain)
{
	const char *name = body[0] == '{' ? json : plain;
	const char *at = strstr(body, name);

	return at ? at + strlen(name) : NULL;
}

static const char *seq_of(const char *body)
{
	return field(body, "\"seq\":", "seq=");
}

/* Returns the record's place in the sequence, or COUNT if it has none. */
static uint64_t index_of(const char *body)
{
	const char *digits = seq_of(body);
	char *end;
	uint64_t index;

	if (!digits)
		digits = body;
	index = strtoull(digits, &end, 10) - first;
	return end != digits && index < count ? index : count;
}

static bool is_whole(const char *body, size_t len, uint64_t index)
{
	const char *seq = seq_of(body);

	if (index == count || body[len - 1] != '\n')
		return false;
	if (expected)
		return expected[index] == hash(body, len);
	/* A record cut short lacks its end, or runs into the next one. */
	if (seq && strstr(seq, body[0] == '{' ? "\"seq\":" : "seq="))
		return false;
	return body[0] != '{' || body[len - 2] == '}';
}

static int compare_routes(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(uint64_t));
}

static struct route *route_named(const char *name, size_t len)
{
	struct route key = { .name = hash(name, len) };
	struct route **found = (struct route **)tfind(&key, &routes, compare_routes);
	struct route *route;

	if (found)
		return *found;
	route = allocate(1, sizeof(*route));
	*route = key;
	if (!tsearch(route, &routes, compare_routes))
		err(EX_OSERR, "cannot allocate");
	return route;
}

/* FOLDER is the file's, or NULL for a stream. */
static void count_record(const char *body, size_t len, const char *file, const char *folder)
{
	uint64_t index = index_of(body);
	const char *type = field(body, "\"type\":\"", "type=");
	size_t type_len;
	struct route *route;

	records++;
	if (!is_whole(body, len, index)) {
		note(TORN, file, body);
		return;
	}
	if (seen[index]) {
		note(DOUBLED, file, body);
		return;
	}
	seen[index] = true;

	if (!type)
		type = "unknown";
	type_len = strcspn(type, "\" \n");
	route = folder ? route_named(folder, strlen(folder)) : route_named(type, type_len);
	if (index < route->next)
		note(DISORDERED, file, body);
	else
		route->next = index + 1;

	if (routed && folder) {
		const char *name = basename(folder);

		if (strlen(name) != type_len || memcmp(name, type, type_len) != 0)
			note(MISROUTED, file, body);
	}
}

static void learn_record(const char *body, size_t len, const char *file, const char *folder)
{
	(void)file;
	(void)folder;
	expected[index_of(body)] = hash(body, len);
}

typedef void record_fn(const char *body, size_t len, const char *file, const char *folder);

static void read_records(FILE *in, const char *file, const char *folder, record_fn *take)
{
	char *line = NULL;
	size_t size = 0;

	if (!in)
		err(EX_NOINPUT, "cannot open '%s'", file);
	for (ssize_t len; (len = getline(&line, &size, in)) > 0;) {
		const char *tab = strncmp(line, "@@", 2) == 0 ? strchr(line, '\t') : NULL;
		const char *body = tab ? tab + 1 : line;

		take(body, (size_t)(line + len - body), file, folder);
	}
	if (ferror(in))
		err(EX_IOERR, "cannot read '%s'", file);
	free(line);
	fclose(in);
}

static void read_compressed(const char *program, const char *file, const char *folder)
{
	char *words[] = { strdup(program), strdup("-dc"), strdup("--"), strdup(file), NULL };
	posix_spawn_file_actions_t actions;
	int ends[2];
	int status;
	pid_t pid;

	if (pipe(ends) != 0)
		err(EX_OSERR, "cannot make a pipe");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	if (posix_spawnp(&pid, program, &actions, NULL, words, environ) != 0)
		errx(EX_UNAVAILABLE, "cannot run %s", program);
	posix_spawn_file_actions_destroy(&actions);
	for (char **word = words; *word; word++)
		free(*word);
	close(ends[1]);
	read_records(fdopen(ends[0], "r"), file, folder, count_record);
	if (waitpid(pid, &status, 0) != pid || status != 0)
		note(TORN, file, "cannot be decompressed");
}

static void count_file(const FTSENT *entry)
{
	const char *path = entry->fts_path;
	const char *extension = strrchr(entry->fts_name, '.');
	bool in_folder = entry->fts_level > FTS_ROOTLEVEL;
	char *folder = in_folder ? strndup(path, strlen(path) - entry->fts_namelen - 1) : NULL;

	/* Hadoop's readers pass over both kinds of name. */
	if (in_folder && (entry->fts_name[0] == '.' || entry->fts_name[0] == '_'))
		note(HIDDEN, path, "left behind");
	else if (in_folder && entry->fts_statp->st_size == 0)
		note(EMPTY, path, "has no records");
	else if (extension && strcmp(extension, ".zst") == 0)
		read_compressed("zstd", path, folder);
	else if (extension && strcmp(extension, ".gz") == 0)
		read_compressed("gzip", path, folder);
	else
		read_records(fopen(path, "r"), path, folder, count_record);
	free(folder);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void count_paths(char **paths)
{
	FTS *walk = fts_open(paths, FTS_LOGICAL, by_name);

	if (!walk)
		err(EX_NOINPUT, "cannot read '%s'", paths[0]);
	for (const FTSENT *entry; (entry = fts_read(walk)) != NULL;) {
		if (entry->fts_errno != 0)
			errx(EX_NOINPUT, "cannot read '%s': %s", entry->fts_path,
			     strerror(entry->fts_errno));
		if (entry->fts_info == FTS_F)
			count_file(entry);
	}
	fts_close(walk);
}

static void allow(const char *name)
{
	for (int fault = 0; fault < FAULTS; fault++) {
		if (strcmp(name, fault_names[fault]) == 0) {
			allowed[fault] = true;
			return;
		}
	}
	errx(EX_USAGE, "unknown fault '%s'; try 'tally --help'", name);
}

static uint64_t number(const char *text)
{
	if (text[0] == '\0' || text[strspn(text, "0123456789")] != '\0')
		errx(EX_USAGE, "'%s' is not a number; try 'tally --help'", text);
	return strtoull(text, NULL, 10);
}

static int report(void)
{
	int status = 0;

	for (uint64_t index = 0; index < count; index++) {
		char text[24];

		if (seen[index])
			continue;
		snprintf(text, sizeof(text), "%llu", (unsigned long long)index + first);
		note(LOST, "seq", text);
	}
	printf("records=%llu", (unsigned long long)records);
	for (int fault = 0; fault < FAULTS; fault++) {
		printf(" %s=%llu", fault_names[fault], (unsigned long long)faults[fault]);
		status |= faults[fault] != 0 && !allowed[fault];
	}
	printf("\n");
	return status;
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "first", required_argument, NULL, 'f' },
		{ "expect", required_argument, NULL, 'e' },
		{ "allow", required_argument, NULL, 'a' },
		{ "routed", no_argument, NULL, 'r' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *expect = NULL;

	for (int c; (c = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		switch (c) {
		case 'f':
			first = number(optarg);
			break;
		case 'e':
			expect = optarg;
			break;
		case 'a':
			allow(optarg);
			break;
		case 'r':
			routed = true;
			break;
		default:
			fputs(usage, c == 'h' ? stdout : stderr);
			return c == 'h' ? 0 : EX_USAGE;
		}
	}
	count = number(optind < argc ? argv[optind++] : "");
	seen = allocate(count, sizeof(*seen));
	if (expect) {
		expected = allocate(count, sizeof(*expected));
		read_records(fopen(expect, "r"), expect, NULL, learn_record);
	}
	if (optind < argc)
		count_paths(argv + optind);
	else
		read_records(stdin, "stdin", NULL, count_record);
	return report();
}
