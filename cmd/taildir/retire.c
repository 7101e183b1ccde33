#include "retire.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/queue.h"
#include "disk/file.h"
#include "identify.h"
#include "names.h"
#include "settings.h"

/* Long enough for a monthly rotation to bring a file back, compressed. */
#define ORPHAN_LIFE (35 * DAY)
#define CROWDED_ORPHAN_LIFE HOUR
#define CROWD 10000

struct waiting {
	uint64_t id, seq;
};

struct farewell {
	uint64_t id;
	struct token token;
};

static struct queue waiting = { .size = sizeof(struct waiting) };
static struct queue farewells = { .size = sizeof(struct farewell) };

uint64_t send_empty(struct source *src, uint64_t stream, struct token token, uint32_t flags)
{
	struct buf none = { 0 };
	uint64_t seq = source_send(
		src, &none,
		&(struct mark){ .stream = stream, .from = token, .to = token, .flags = flags });

	buf_free(&none);
	return seq;
}

static void forget(struct log *log)
{
	queue_push(&farewells, &(struct farewell){ log->id, place_token(log->sent) });
	ledger_remove(log);
}

/* Later stages may drop a stream's token only once it can never be used again. */
static void say_farewells(struct source *src)
{
	if (queue_count(&farewells))
		ledger_commit();
	for (struct farewell f; queue_pop(&farewells, &f);)
		send_empty(src, f.id, f.token, MARK_RETIRE);
}

void retire_old_orphans(struct source *src)
{
	size_t orphans = 0;

	if (source_peeking(src))
		return;
	MAP_EACH(e, ledger_logs())
		orphans += !((struct log *)e->value)->file;
	MAP_EACH(e, ledger_logs()) {
		struct log *log = e->value;
		int64_t life = orphans > CROWD ? CROWDED_ORPHAN_LIFE : ORPHAN_LIFE;

		if (!log->file && !log->shadowed && log->lost && clock_wall() > log->lost + life) {
			forget(log);
			orphans--;
		}
	}
	say_farewells(src);
}

void retire_when_settled(struct source *src, struct file *f)
{
	queue_push(&waiting, &(struct waiting){ f->log->id, f->log->last_seq });
	if (source_settled(src) < f->log->last_seq)
		source_hurry(src);
}

/* That a pipe has been read does not mean that the lines are anywhere. */
static bool is_safely_delivered(const struct file *f)
{
	static bool said;
	struct stat output;

	if (f->log->acked.offset != f->log->sent.offset)
		return false;
	if (f->log->receipted || !f->log->sent.offset || settings.consume ||
	    (!fstat(STDOUT_FILENO, &output) && S_ISREG(output.st_mode)))
		return true;
	if (!said)
		diag_note("no receipt has come for '%s', so it stays; --consume would %s it",
		          f->path, settings.delete ? "delete" : "rename");
	said = true;
	return false;
}

static int add_suffix(const char *path)
{
	for (unsigned n = 0;; n++) {
		char *name = n ? xprintf("%s.%u%s", path, n, settings.suffix)
		               : xprintf("%s%s", path, settings.suffix);
		int result = renameat2(AT_FDCWD, path, AT_FDCWD, name, RENAME_NOREPLACE);

		/* NFS lacks that flag. */
		if (result && errno == EINVAL && !(result = link(path, name)))
			result = unlink(path);
		free(name);
		if (!result || errno != EEXIST)
			return result;
	}
}

static bool remove_name(struct file *f)
{
	/* Opening it again proves that the name still leads to this file. */
	file_close(f);
	if (!file_open(f) || file_writers(f) == WRITERS_SOME || file_refresh(f)) {
		f->ripeness = FRESH;
		file_wake_at(f, clock_now() + QUIET);
		return false;
	}
	if (!(settings.delete ? unlink(f->path) : add_suffix(f->path)))
		return true;
	diag_warn("cannot %s '%s': %m", settings.delete ? "delete" : "rename", f->path);
	if (settings.once)
		input_status = STATUS_IO;
	file_wake_at(f, clock_now() + MINUTE);
	return false;
}

static void dispose(struct file *f, struct map *folders)
{
	struct log *log = f->log;

	if (!is_safely_delivered(f) || !remove_name(f))
		return;
	map_put(folders, span_between(f->path, name_base(f->path)));
	f->glob = NULL;
	f->nameless = true;

	/* What was written at the last instant can still be read through the descriptor. */
	if (file_refresh(f))
		return;
	identify_release(f, false);
	file_forget(f);
	forget(log);
}

bool retire_settled(struct source *src)
{
	struct map folders = { 0 };
	bool saved = false;

	for (struct waiting *w; (w = queue_at(&waiting, 0)) && w->seq <= source_settled(src);) {
		struct log *log = ledger_find(w->id);
		struct file *f = log ? log->file : NULL;

		queue_pop(&waiting, NULL);
		if (!f || !f->exhausted || f->ripeness != FINISHED || f->family ||
		    log->last_seq > source_settled(src))
			continue;
		if (!f->glob) {
			identify_release(f, false);
			file_forget(f);
			continue;
		}
		if (!saved)
			ledger_commit();
		saved = true;
		dispose(f, &folders);
	}
	/* A file that came back after a power cut, with its log forgotten, would be repeated. */
	MAP_EACH(e, &folders)
		file_sync_folder(e->key.data);
	map_free(&folders, NULL);
	say_farewells(src);
	return queue_count(&waiting);
}
