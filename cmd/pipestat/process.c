#include "process.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/map.h"
#include "base/units.h"

/* The counters are the first thing that a program opens, so a server's many sockets are skipped. */
#define DESCRIPTORS_TRIED 256

struct path {
	char text[64];
};

static struct path proc_path(pid_t pid, const char *entry)
{
	struct path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%.40s", pid, entry);
	return path;
}

static struct span read_entry(pid_t pid, const char *entry, struct buf *contents)
{
	if (io_read_file(proc_path(pid, entry).text, contents, 8 * MIB) < 0)
		contents->len = 0;
	return buf_span(contents);
}

static const char *read_link(int folder, const char *name, char target[PATH_MAX])
{
	ssize_t len = readlinkat(folder, name, target, PATH_MAX - 1);

	target[len < 0 ? 0 : len] = '\0';
	return target;
}

static char *tidy(char *text, size_t size)
{
	text[size - 1] = '\0';
	for (char *c = text; *c; c++)
		if ((unsigned char)*c < ' ' || *c == 0x7f)
			*c = '?';
	return text;
}

/* Root reads what any user wrote, so nothing in it is trusted. */
static bool read_stats(int memory, struct stats *out)
{
	struct stats copy;

	if (pread(memory, &copy, sizeof(copy), 0) != sizeof(copy) ||
	    copy.version != STATS_VERSION || copy.output_count > STATS_JOINTS ||
	    copy.counter_count > STATS_COUNTERS || copy.started < 0 || copy.backlog_since < 0 ||
	    copy.error_time < 0)
		return false;
	tidy(copy.program, sizeof(copy.program));
	tidy(copy.error, sizeof(copy.error));
	for (size_t i = 0; i < copy.counter_count; i++)
		tidy(copy.counters[i].name, sizeof(copy.counters[i].name));
	*out = copy;
	return true;
}

static int open_memory(DIR *descriptors)
{
	char target[PATH_MAX];
	struct dirent *entry;

	for (int i = 0; i < DESCRIPTORS_TRIED && (entry = readdir(descriptors)); i++)
		if (!strcmp(read_link(dirfd(descriptors), entry->d_name, target),
		            "/memfd:" STATS_NAME " (deleted)"))
			return openat(dirfd(descriptors), entry->d_name,
			              O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return -1;
}

/* By the link's text, since stat would hang on a file of a dead NFS server. */
static uint64_t pipe_of(DIR *descriptors, const char *fd)
{
	char target[PATH_MAX];
	const char prefix[] = "pipe:[";

	if (!span_starts(span_of(read_link(dirfd(descriptors), fd, target)), span_of(prefix)))
		return 0;
	return strtoull(target + strlen(prefix), NULL, 10);
}

static bool describe_foreign(struct stage *s, DIR *descriptors)
{
	struct buf name = { 0 };
	struct span line = { "", 0 };

	s->last.input.pipe = pipe_of(descriptors, "0");
	s->last.outputs[0].pipe = pipe_of(descriptors, "1");
	s->last.output_count = 1;
	if (!s->last.input.pipe && !s->last.outputs[0].pipe)
		return false;

	struct span comm = read_entry(s->pid, "comm", &name);

	span_split(&comm, '\n', &line);
	snprintf(s->last.program, sizeof(s->last.program), "%.*s", SPAN_ARGS(line));
	tidy(s->last.program, sizeof(s->last.program));
	buf_free(&name);
	return true;
}

/* Between fork and exec, a child has its parent's counters. */
static bool is_new(struct map *seen, int memory)
{
	struct stat st;
	size_t before = seen->count;

	if (fstat(memory, &st) == 0)
		map_put(seen, MAP_KEY(st.st_ino));
	return seen->count > before;
}

static struct stage *inspect(pid_t pid, struct map *seen)
{
	DIR *descriptors = opendir(proc_path(pid, "fd").text);

	if (!descriptors)
		return NULL;

	struct stage *s = xalloc(sizeof(*s));
	bool wanted;

	s->pid = pid;
	s->memory = open_memory(descriptors);
	if (stage_is_foreign(s))
		wanted = describe_foreign(s, descriptors);
	else
		wanted = is_new(seen, s->memory) && read_stats(s->memory, &s->last) &&
		         strcmp(s->last.program, diag_program) != 0;
	closedir(descriptors);
	if (wanted)
		return s;
	io_close(&s->memory);
	free(s);
	return NULL;
}

void process_find_all(struct survey *survey)
{
	DIR *proc = opendir("/proc");
	struct map seen = { 0 };

	if (!proc)
		die(STATUS_SYSTEM, "cannot read /proc: %m");
	for (struct dirent *entry; (entry = readdir(proc));) {
		uint64_t pid;
		struct stage *s;

		if (!units_parse_number(span_of(entry->d_name), &pid) ||
		    !(s = inspect((pid_t)pid, &seen)))
			continue;
		survey->processes = xrealloc(survey->processes, survey->process_count + 1,
		                             sizeof(struct stage *));
		survey->processes[survey->process_count++] = s;
	}
	map_free(&seen, NULL);
	closedir(proc);
}

void process_refresh(struct stage *s)
{
	read_stats(s->memory, &s->last);
}

static bool entry_contains(pid_t pid, const char *entry, const char *text)
{
	struct buf contents = { 0 };

	read_entry(pid, entry, &contents);

	bool found = strstr(buf_text(&contents), text) != NULL;

	buf_free(&contents);
	return found;
}

bool process_is_suspended(pid_t pid)
{
	return entry_contains(pid, "status", "\nState:\tT");
}

bool process_is_waiting_to_write(pid_t pid)
{
	return entry_contains(pid, "wchan", "pipe_write");
}

char *process_variable(pid_t pid, const char *name)
{
	struct buf contents = { 0 };
	struct span rest = read_entry(pid, "environ", &contents);
	struct span value, key;
	char *found = NULL;

	while (!found && span_split(&rest, '\0', &value))
		if (span_split(&value, '=', &key) && span_equal(key, span_of(name)) && value.len)
			found = tidy(span_dup(value), value.len + 1);
	buf_free(&contents);
	return found;
}

char *process_folder(pid_t pid)
{
	char target[PATH_MAX];

	read_link(AT_FDCWD, proc_path(pid, "cwd").text, target);
	return *target ? xstrdup(tidy(target, sizeof(target))) : NULL;
}
