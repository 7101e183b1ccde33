/*
 * Content alone cannot tell a copy made by rotation, which must not be delivered again, from
 * another file that happens to start alike, which must. So names and times are heard too, and the
 * less content there is to go by, the closer the names must be. Where doubt remains, a file is new.
 */
#include "identify.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/stop.h"
#include "first.h"
#include "names.h"
#include "ripen.h"
#include "settings.h"
#include "turns.h"

/* This much equal content is no coincidence. */
#define TELLING KIB

/* How long a young copy under an unrelated name waits for its original to go, at least and most. */
#define DOUBT (2 * QUIET)
#define LONGEST_DOUBT (30 * SECOND)

enum verdict {
	NEW,
	DOUBTFUL, /* it may be a copy in the making */
	COPY,
	HEIR,  /* it holds an orphan, which goes on in it */
	LATER, /* what it was compared with has just changed */
};

static struct map wanted; /* ids */

static void wake_copies(struct log *log)
{
	if (!log->shadowed)
		return;
	log->shadowed = false;
	MAP_EACH(e, files_all()) {
		struct file *f = e->value;

		if (!f->log && f->original == log->id)
			set_add(&files_changed, f);
	}
}

void identify_note_name(struct file *f)
{
	ledger_set_followed(f->log, f->glob != NULL);
	if (f->glob)
		ledger_set_path(f->log, f->path, f->glob->id);
}

static void bind(struct file *f, struct log *log, const struct print *head)
{
	f->log = log;
	f->original = 0;
	f->checked = true;
	log->file = f;
	identify_note_name(f);
	if (log->lost)
		ledger_touch(log);
	log->lost = 0;
	ledger_set_inode(log, f->key.inode);
	if (log->print.key != head->key)
		ledger_set_key(log, head->key);
	wake_copies(log);
	set_add(&files_changed, f);
}

void identify_want(struct log *log)
{
	map_put(&wanted, MAP_KEY(log->id))->value = log;
}

void identify_release(struct file *f, bool is_wanted)
{
	struct log *log = f->log;

	turns_leave(f);
	f->log = NULL;
	f->unfinished_to = 0;
	f->exhausted = f->held = false;
	f->ripeness = FRESH;
	log->file = NULL;
	ledger_set_followed(log, false);
	wake_copies(log);
	set_add(&files_changed, f);
	if (is_wanted) {
		identify_want(log);
		files_want_walk = true;
	} else if (log->acked.offset == log->sent.offset) {
		/* After a mere peek, the next run must search for it again. */
		log->lost = clock_wall();
		ledger_touch(log);
	}
}

static bool is_delivered_archive(const struct file *f, const struct log *log)
{
	return f->content.kind && span_equal(MAP_KEY(f->stamp), MAP_KEY(log->unpacked));
}

bool identify_still_holds(struct file *f, const struct log *log)
{
	struct print head;

	if (is_delivered_archive(f, log))
		return true;
	print_take(&head, &f->content);
	/* A file keeps its length, so this tells it from a new one that has only got as far as a
	 * common banner. */
	uint64_t reach = print_reach(&log->print);

	return (head.key == log->print.key || log->sent.offset) &&
	       print_agrees(&head, &log->print) &&
	       print_reach(&head) >= (reach < PRINT_HEAD ? reach : PRINT_HEAD) &&
	       place_check(&f->content, log->sent) == HOLDS;
}

bool identify_check(struct file *f)
{
	if (!file_open(f))
		return false;
	f->checked = identify_still_holds(f, f->log);
	content_rest(&f->content);
	if (!f->checked && f->content.error && !f->content.kind)
		file_failed(f, f->content.error);
	else if (!f->checked)
		identify_release(f, true);
	return f->checked;
}

static bool has_plain_name(const struct file *f, const char *path)
{
	return span_equal(name_plain(f->path), name_plain(path));
}

/* As app.log.1 and app-2027.log are to app.log. */
static bool has_kindred_name(const struct file *f, const char *path)
{
	return name_extends(f->path, name_stem(path)) && !has_plain_name(f, path);
}

/* A copy is made while its original is there, and a file that is moved keeps its mtime. */
static bool came_after(const struct file *f, const struct log *log)
{
	uint64_t lost = (uint64_t)log->lost * 1000000;

	return log->lost && f->stamp.mtime > lost &&
	       (!f->key.inode.birth || f->key.inode.birth > lost);
}

static bool may_inherit(const struct file *f, const struct log *log)
{
	if (f->content.kind || f->original == log->id)
		return true;
	if (came_after(f, log))
		return false;
	return print_reach(&log->print) >= TELLING ||
	       span_equal(name_unpacked(f->path), name_unpacked(log->path)) ||
	       has_kindred_name(f, log->path) || has_kindred_name(f, log->origin);
}

/* Lines that came between a rotation's copy and its truncation have been read but are not in it. */
static bool may_be_short_copy(const struct file *f, const struct log *log)
{
	return name_extends(f->path, name_plain(log->path)) ||
	       name_extends(f->path, name_plain(log->origin)) ||
	       (f->content.kind && has_plain_name(f, log->path) &&
	        strcmp(f->path, log->path) != 0) ||
	       (f->stamp.size >= PRINT_HEAD && has_kindred_name(f, log->path));
}

static enum verdict against_orphan(struct file *f, const struct log *log)
{
	if (!may_inherit(f, log))
		return NEW;
	enum likeness likeness = print_check(&log->print, log->sent, &f->content);

	if (likeness != SHORTER)
		return likeness == HOLDS ? HEIR : NEW;
	return may_be_short_copy(f, log) ? COPY : DOUBTFUL;
}

static bool is_named_as_copy(const struct file *f, const struct log *log)
{
	const struct file *original = log->file;
	bool packs = f->content.kind && !original->content.kind;

	return name_extends(f->path, name_plain(original->path)) ||
	       (f->content.kind != original->content.kind && has_plain_name(f, original->path)) ||
	       (packs && (!original->glob || has_kindred_name(f, original->path))) ||
	       (f->stamp.size >= TELLING && name_extends(f->path, name_plain(log->origin)));
}

static enum verdict compare_ends(struct file *f, struct file *original)
{
	struct place end;

	if (!place_at(&f->content, content_size(&f->content), &end))
		return NEW;
	if (!file_open(original))
		return files_want_walk ? LATER : NEW;
	bool same = place_check(&original->content, end) == HOLDS;

	content_rest(&original->content);
	return same ? COPY : identify_check(original) || original->log ? NEW : LATER;
}

static enum verdict against_living(struct file *f, const struct log *log)
{
	struct file *original = log->file;

	/* It will be an orphan as soon as what is left of it has been read. */
	if (original->deleted && against_orphan(f, log) >= COPY)
		return COPY;
	if (is_named_as_copy(f, log))
		return compare_ends(f, original);
	return f->stamp.size <= original->stamp.size && strcmp(f->path, log->origin) != 0 ? DOUBTFUL
	                                                                                  : NEW;
}

static int64_t end_of_doubt(const struct file *f)
{
	int64_t latest = f->found + (settings.once ? DOUBT : LONGEST_DOUBT);

	if (!f->glob || first_has_say())
		return 0;
	return f->altered + DOUBT < latest ? f->altered + DOUBT : latest;
}

/* Frees logs. It looks no further once a verdict is enough. */
static enum verdict judge_among(struct queue logs, struct file *f, const struct print *head,
                                enum verdict enough, struct log **match)
{
	enum verdict best = NEW;

	for (struct log *log; best < enough && queue_pop(&logs, &log);) {
		if (!print_agrees(head, &log->print) || !file_open(f))
			continue;
		enum verdict verdict = log->file ? against_living(f, log) : against_orphan(f, log);

		if (verdict > best ||
		    (verdict == HEIR && best == HEIR && log->sent.offset > (*match)->sent.offset)) {
			best = verdict;
			*match = log;
		}
	}
	queue_free(&logs);
	return best;
}

static enum verdict judge(struct file *f, const struct print *head, struct log **match)
{
	enum verdict verdict =
		judge_among(alike_related(head->key, f->path), f, head, LATER, match);

	/* A followed log with an unrelated name can only raise a doubt. */
	if (verdict == NEW && clock_now() < end_of_doubt(f))
		return judge_among(alike_all(head->key), f, head, DOUBTFUL, match);
	return verdict;
}

/* Whether there is enough in the file to know it by. */
static bool read_head(struct file *f, struct print *head)
{
	if ((!f->stamp.size && !disposing()) || !file_open(f))
		return false;
	content_start(&f->content);
	if (print_take(head, &f->content))
		return true;
	if (f->content.error) {
		(f->content.kind ? file_damaged : file_failed)(f, f->content.error);
		return false;
	}
	if (!content_size(&f->content))
		return disposing() && ripen_fully(f); /* It needs a log only to be disposed of. */
	f->held = !f->content.kind && !ripen_fully(f);
	return !f->held;
}

static void claim_by_inode(struct file *f)
{
	struct log *log = ledger_by_inode(f->key.inode);

	if (!log || log->file || !file_open(f))
		return;
	content_start(&f->content);
	if (!identify_still_holds(f, log))
		return;
	struct print head;

	print_take(&head, &f->content);
	bind(f, log, &head);
	f->exhausted = is_delivered_archive(f, log);
}

static void identify(struct file *f)
{
	struct print head;
	struct log *log = NULL;

	if (!read_head(f, &head))
		return;
	enum verdict verdict = judge(f, &head, &log);

	if (verdict == DOUBTFUL && clock_now() >= end_of_doubt(f))
		verdict = NEW;
	f->original = 0;
	if (verdict == LATER || f->content.fd < 0) {
		set_add(&files_changed, f);
	} else if (verdict == HEIR) {
		bind(f, log, &head);
	} else if (verdict != NEW) {
		f->original = log->id;
		log->shadowed = true;
		file_wake_at(f, verdict == DOUBTFUL ? end_of_doubt(f) : NEVER);
		if (verdict == COPY && diag_verbose)
			diag_note("'%s' is a copy of '%s'", f->path, log->path);
	} else if (f->glob) {
		bind(f, ledger_add(&head, f->path), &head);
		first_place(f);
	}
}

/* An original has a shorter name than its copies, and must be known before them. */
static int shortest_first(const void *left, const void *right)
{
	const struct file *a = *(void *const *)left, *b = *(void *const *)right;
	size_t a_len = strlen(name_base(a->path)), b_len = strlen(name_base(b->path));

	return a_len != b_len ? (a_len < b_len ? -1 : 1) : strcmp(a->path, b->path);
}

void identify_files(const struct map *unknown)
{
	void **files = xrealloc(NULL, unknown->count + 1, sizeof(void *));
	size_t count = 0;

	MAP_EACH(e, unknown) {
		struct file *f = e->value;

		claim_by_inode(f);
		content_rest(&f->content);
		if (!f->log)
			files[count++] = f;
	}
	qsort(files, count, sizeof(void *), shortest_first);
	for (size_t i = 0; i < count; i++) {
		struct file *f = files[i];

		if (!stop_requested() || first_has_say())
			identify(f);
		content_rest(&f->content);
		if (!f->log && !f->glob && !f->original)
			file_forget(f);
		else if (!f->log && f->original && f->glob)
			file_close(f);
	}
	free(files);

	/* A search that could not be made yet keeps its log wanted. */
	MAP_EACH(e, &wanted) {
		struct log *log = e->value ? NULL : map_get(ledger_logs(), e->key);

		if (log && !log->file && !stop_requested()) {
			log->lost = clock_wall();
			ledger_touch(log);
		}
		if (!e->value)
			map_remove(&wanted, e->key);
	}
}

/* What is sought in one folder. */
struct search {
	struct map inodes, stems, names;
};

static bool is_sought(const struct search *s, const struct dirent *e)
{
	uint64_t inode = e->d_ino;

	/* Under its old name, it has been left out on purpose. */
	if (map_get(&s->names, span_of(e->d_name)))
		return false;
	for (const char *p = e->d_name; *p; p++)
		if (name_is_joint(*p) && map_get(&s->stems, span_between(e->d_name, p)))
			return true;
	return map_get(&s->inodes, MAP_KEY(inode));
}

static void search_folder(const char *path, const struct search *s)
{
	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (struct dirent *e; (e = readdir(folder));) {
		if (!is_sought(s, e))
			continue;
		char *found = xprintf("%s%s", path, e->d_name);

		if (!globs_match(found) && !globs_excluded(found))
			files_add_stray(found);
		free(found);
	}
	closedir(folder);
}

void identify_search(void)
{
	struct map folders = { 0 };

	MAP_EACH(e, &wanted) {
		struct log *log = e->value ? map_get(ledger_logs(), e->key) : NULL;

		e->value = NULL;
		if (!log || log->file)
			continue;
		const char *name = name_base(log->path);
		struct map_entry *folder = map_put(&folders, span_between(log->path, name));

		if (!folder->value)
			folder->value = xalloc(sizeof(struct search));
		struct search *s = folder->value;

		map_put(&s->inodes, MAP_KEY(log->inode.number))->value = log;
		map_put(&s->stems, name_stem(name))->value = log;
		map_put(&s->names, span_of(name))->value = log;
	}
	MAP_EACH(e, &folders) {
		struct search *s = e->value;

		search_folder(e->key.data, s);
		map_free(&s->inodes, NULL);
		map_free(&s->stems, NULL);
		map_free(&s->names, NULL);
	}
	map_free(&folders, free);
}
