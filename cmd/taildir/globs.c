#include "globs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/map.h"
#include "names.h"
#include "settings.h"
#include "text/regex.h"
#include "watch.h"

struct walk {
	const struct glob *glob;
	void (*found)(const char *path, const struct glob *glob);
	struct buf path;
	bool disturbed;
};

static struct map globs, exclusions;
static struct map reported; /* folders that could not be read */

static bool is_any_depth(const char *part)
{
	return !strcmp(part, "**");
}

static bool is_literal(const char *part)
{
	return !strpbrk(part, "*?[\\");
}

static bool exists(const char *path, mode_t type)
{
	struct stat st;

	return !stat(path, &st) && (st.st_mode & S_IFMT) == type;
}

static void add_part(struct glob *g, struct span part, bool verbatim)
{
	struct buf text = { 0 };

	for (size_t i = 0; i < part.len; i++) {
		if (verbatim && strchr("*?[\\", part.data[i]))
			buf_add_byte(&text, '\\');
		buf_add_byte(&text, part.data[i]);
	}
	buf_text(&text);
	g->parts = xrealloc(g->parts, g->part_count + 1, sizeof(*g->parts));
	g->parts[g->part_count++] = text.data;
}

static void add_parts(struct glob *g, struct span path, bool verbatim)
{
	for (struct span part; span_split(&path, '/', &part);)
		if (part.len && !span_equal(part, SPAN(".")))
			add_part(g, part, verbatim);
}

static struct glob *parse(const char *text, bool in_any_folder)
{
	struct glob *g = xalloc(sizeof(*g));
	const char *last = name_base(text);

	if (!*text)
		die_usage("a glob is empty");
	g->text = text;
	g->id = hash_of(span_of(text), 0);
	if (*text != '/' && !in_any_folder) {
		char *here = getcwd(NULL, 0);

		if (!here)
			die(STATUS_NO_INPUT, "cannot find the current folder: %m");
		add_parts(g, span_of(here), true);
		free(here);
	}
	if (settings.regex && *last) {
		add_parts(g, span_between(text, last), false);
		add_part(g, SPAN("*"), false);
		g->name = regex_compile(last, REGEX_WHOLE);
		return g;
	}
	/* The shell may have expanded a glob to a name with brackets in it. */
	add_parts(g, span_of(text), !strpbrk(text, "*?") && exists(text, S_IFREG));
	if (!g->part_count || !*last || is_any_depth(last) ||
	    (!in_any_folder && exists(text, S_IFDIR)))
		add_part(g, SPAN("*"), false);
	return g;
}

struct glob *globs_add(const char *text)
{
	uint64_t id = hash_of(span_of(text), 0);
	struct map_entry *e = map_put(&globs, MAP_KEY(id));

	if (!e->value)
		e->value = parse(text, false);
	return e->value;
}

void globs_exclude(const char *text)
{
	struct map_entry *e = map_put(&exclusions, span_of(text));

	if (!e->value)
		e->value = parse(text, !strchr(text, '/'));
}

const struct glob *globs_find(uint64_t id)
{
	return map_get(&globs, MAP_KEY(id));
}

static bool part_matches(const struct glob *g, size_t i, const char *name)
{
	if (g->name && i == g->part_count - 1)
		return regex_match(g->name, span_of(name)) == REGEX_MATCH;
	return !fnmatch(g->parts[i], name, FNM_PERIOD);
}

static bool matches_from(const struct glob *g, size_t i, struct span rest)
{
	struct span part;

	if (i == g->part_count || !rest.len)
		return i == g->part_count && !rest.len;
	if (is_any_depth(g->parts[i]) && matches_from(g, i + 1, rest))
		return true;
	span_split(&rest, '/', &part);
	if (is_any_depth(g->parts[i]))
		return matches_from(g, i, rest);
	char *name = span_dup(part);
	bool same = part_matches(g, i, name);

	free(name);
	return same && matches_from(g, i + 1, rest);
}

bool globs_match(const char *path)
{
	MAP_EACH(e, &globs)
		if (matches_from(e->value, 0, span_of(path + 1)))
			return true;
	return false;
}

static bool is_own(const char *path)
{
	const char *own = name_base(settings.positions);

	if (!strstr(path, own))
		return false;
	char *real = realpath(path, NULL);
	bool found = false;

	if (real && span_starts(span_of(real), span_of(settings.positions))) {
		struct span rest = span_of(real + strlen(settings.positions));

		found = !rest.len || span_equal(rest, SPAN(".copy")) ||
		        span_starts(rest, SPAN(".d/")) || span_starts(rest, SPAN(".damaged-"));
	}
	free(real);
	return found;
}

bool globs_excluded(const char *path)
{
	if (settings.suffix && text_ends(path, settings.suffix))
		return true;
	MAP_EACH(e, &exclusions) {
		const char *subject = strchr(e->key.data, '/') ? path + 1 : name_base(path);

		if (matches_from(e->value, 0, span_of(subject)))
			return true;
	}
	return is_own(path);
}

bool globs_concern(const char *name, bool is_folder)
{
	MAP_EACH(e, &globs) {
		const struct glob *g = e->value;

		for (size_t i = 0; i < g->part_count; i++)
			if (is_any_depth(g->parts[i]) ? is_folder : part_matches(g, i, name))
				return true;
	}
	return false;
}

static void report(const char *folder)
{
	if (settings.once)
		input_status = STATUS_NO_INPUT;
	if (map_get(&reported, span_of(folder)))
		return;
	diag_warn("cannot read the folder '%s': %m", folder);
	map_put(&reported, span_of(folder))->value = &reported;
}

static bool is_literal_up_to(const struct glob *g, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!is_literal(g->parts[i]))
			return false;
	return true;
}

/* Links are not followed here, so that the walk cannot go round in circles. */
static bool is_subfolder(DIR *folder, const struct dirent *e)
{
	struct stat st;

	if (e->d_name[0] == '.' || e->d_type != DT_UNKNOWN)
		return e->d_name[0] != '.' && e->d_type == DT_DIR;
	return !fstatat(dirfd(folder), e->d_name, &st, AT_SYMLINK_NOFOLLOW) && S_ISDIR(st.st_mode);
}

/* Appends each name, and a NUL, that part i selects in the folder. */
static void list(const struct glob *g, size_t i, const char *path, struct buf *names)
{
	DIR *folder = opendir(path);

	if (!folder) {
		if ((errno != ENOENT && errno != ENOTDIR) || is_literal_up_to(g, i))
			report(path);
		return;
	}
	for (struct dirent *e; (e = readdir(folder));) {
		if (!strcmp(e->d_name, ".") || !strcmp(e->d_name, ".."))
			continue;
		if (is_any_depth(g->parts[i]) ? is_subfolder(folder, e)
		                              : part_matches(g, i, e->d_name))
			buf_add(names, e->d_name, strlen(e->d_name) + 1);
	}
	closedir(folder);
}

static struct timespec last_change(const char *folder)
{
	struct stat st;

	return stat(folder, &st) ? (struct timespec){ 0 } : st.st_mtim;
}

static void walk_from(struct walk *w, size_t i)
{
	const struct glob *g = w->glob;
	size_t len = w->path.len;
	const char *path = len ? buf_text(&w->path) : "/";
	struct buf names = { 0 };

	if (i == g->part_count) {
		if (!globs_excluded(path))
			w->found(path, g);
		return;
	}
	bool last = i == g->part_count - 1;

	/* The watch comes first, so that no change falls between it and the listing. */
	watch_folder(path, last);

	struct timespec before = last ? last_change(path) : (struct timespec){ 0 };

	if (!is_literal(g->parts[i]))
		list(g, i, path, &names);
	else if (last && access(path, X_OK) && (errno == EACCES || is_literal_up_to(g, i)))
		report(path);
	else
		buf_add(&names, g->parts[i], strlen(g->parts[i]) + 1);
	if (is_any_depth(g->parts[i]))
		walk_from(w, i + 1);
	for (struct span rest = buf_span(&names), name; span_split(&rest, 0, &name);) {
		buf_add_byte(&w->path, '/');
		buf_add_span(&w->path, name);
		walk_from(w, i + !is_any_depth(g->parts[i]));
		w->path.len = len;
	}
	buf_free(&names);
	if (last) {
		struct timespec after = last_change(len ? buf_text(&w->path) : "/");

		w->disturbed |= after.tv_sec != before.tv_sec || after.tv_nsec != before.tv_nsec;
	}
}

bool globs_walk(void (*found)(const char *path, const struct glob *glob))
{
	struct walk w = { .found = found };

	MAP_EACH(e, &globs) {
		w.glob = e->value;
		walk_from(&w, 0);
	}
	buf_free(&w.path);
	return !w.disturbed;
}
