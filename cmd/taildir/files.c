#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/io.h"
#include "disk/archive.h"
#include "settings.h"
#include "watch.h"

#define MOST_OPEN 256
#define WALK_RETRIES 2

/* Each sync waits for the disk, so for this many files one of the whole file system is cheaper. */
#define CROWD 500
#define NANOSECONDS 1000000000
#define WANTED (STATX_BASIC_STATS | STATX_BTIME)

struct map files_changed;
bool files_want_walk;

static struct map files;
static struct map open_files; /* a set, least recently used first */
static struct map sleepers;   /* the set of those with a due time */
static int64_t first_due = NEVER;
static uint64_t walks;

static uint64_t nanoseconds(struct statx_timestamp t)
{
	return (uint64_t)t.tv_sec * NANOSECONDS + t.tv_nsec;
}

static struct file_key key_of(const struct statx *st)
{
	return (struct file_key){
		makedev(st->stx_dev_major, st->stx_dev_minor),
		{ st->stx_ino, st->stx_mask & STATX_BTIME ? nanoseconds(st->stx_btime) : 0 },
	};
}

static bool is_same(const struct file *f, const struct statx *st)
{
	struct file_key key = key_of(st);

	return span_equal(MAP_KEY(key), MAP_KEY(f->key));
}

/* A time in the future, from another machine's clock, counts as now. */
static int64_t instant_of(struct statx_timestamp t)
{
	int64_t age = clock_wall() - (t.tv_sec * SECOND + t.tv_nsec / (NANOSECONDS / SECOND));

	return clock_now() - (age > 0 ? age : 0);
}

static bool update(struct file *f, const struct statx *st)
{
	struct stamp stamp = { st->stx_size, nanoseconds(st->stx_mtime) };

	f->deleted = !st->stx_nlink;
	if (stamp.size == f->stamp.size && stamp.mtime == f->stamp.mtime)
		return false;
	f->stamp = stamp;
	f->written = f->altered = clock_now();
	f->checked = f->synced = f->exhausted = f->held = f->damaged = false;
	f->ripeness = FRESH;
	content_rest(&f->content);
	set_add(&files_changed, f);
	return true;
}

static struct file *add(const char *path, const struct statx *st)
{
	struct file *f = xalloc(sizeof(*f));

	f->key = key_of(st);
	f->path = xstrdup(path);
	f->content.fd = -1;
	if (archive_is_packed(path))
		f->content.kind = strcmp(strrchr(path, '.'), ".gz") ? ".zst" : ".gz";
	f->due = NEVER;
	f->found = clock_now();
	update(f, st);
	f->written = instant_of(st->stx_mtime);
	f->altered = instant_of(st->stx_ctime);
	map_put(&files, MAP_KEY(f->key))->value = f;
	set_add(&files_changed, f);
	return f;
}

static bool is_output(const struct statx *st)
{
	static struct stat outputs[2];

	if (!outputs[0].st_ino) {
		fstat(STDOUT_FILENO, &outputs[0]);
		fstat(STDERR_FILENO, &outputs[1]);
	}
	for (size_t i = 0; i < COUNT_OF(outputs); i++)
		if (outputs[i].st_ino == st->stx_ino && outputs[i].st_dev == key_of(st).device)
			return true;
	return false;
}

/* Finds or adds the file at path. NULL if there is none to follow. */
static struct file *look_up(const char *path, struct statx *st)
{
	if (statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, WANTED, st))
		return NULL;
	if (S_ISLNK(st->stx_mode)) {
		watch_link(path);
		if (statx(AT_FDCWD, path, 0, WANTED, st))
			return NULL;
	}
	if (!S_ISREG(st->stx_mode) || is_output(st))
		return NULL;
	struct file_key key = key_of(st);
	struct file *f = map_get(&files, MAP_KEY(key));

	return f ? f : add(path, st);
}

static void set_path(struct file *f, const char *path)
{
	if (f->nameless || strcmp(f->path, path) != 0) {
		free(f->path);
		f->path = xstrdup(path);
		f->nameless = false;
		set_add(&files_changed, f);
	}
}

static void found(const char *path, const struct glob *glob)
{
	struct statx st;
	struct file *f = look_up(path, &st);

	if (!f || f->walk == walks)
		return;
	f->walk = walks;
	f->glob = glob;
	set_path(f, path);
	update(f, &st);

	/* If it is waiting for other names to change, they may have. */
	if (!f->log && f->content.kind && f->due != NEVER)
		set_add(&files_changed, f);
}

static void lose_name(struct file *f)
{
	f->glob = NULL;
	f->nameless = true;
	set_add(&files_changed, f);
}

bool files_walk(void)
{
	uint64_t first = ++walks;

	files_want_walk = false;
	while (!globs_walk(found) && walks - first < WALK_RETRIES)
		walks++;
	MAP_EACH(e, &files) {
		struct file *f = e->value;

		if (f->glob && f->walk < first)
			lose_name(f);
		if (!f->glob)
			file_refresh(f);
	}
	return watch_sweep();
}

void files_add_stray(const char *path)
{
	struct statx st;
	struct file *f = look_up(path, &st);

	if (f && !f->glob)
		set_path(f, path);
}

void files_note_write(const char *path)
{
	struct statx st;

	if (statx(AT_FDCWD, path, 0, WANTED, &st))
		return;
	struct file_key key = key_of(&st);
	struct file *f = map_get(&files, MAP_KEY(key));

	if (f)
		set_add(&files_changed, f);
}

int64_t files_wake(void)
{
	int64_t now = clock_now();

	if (now < first_due)
		return first_due;
	first_due = NEVER;
	MAP_EACH(e, &sleepers) {
		struct file *f = e->value;

		if (f->due <= now)
			set_add(&files_changed, f);
		file_wake_at(f, f->due <= now ? NEVER : f->due);
	}
	return first_due;
}

void file_wake_at(struct file *f, int64_t due)
{
	int64_t patience = 3 * QUIET + (settings.record_start ? settings.flush : 0);

	if (settings.once && due - f->found > patience)
		due = NEVER;
	f->due = due;
	if (due == NEVER)
		set_remove(&sleepers, f);
	else
		set_add(&sleepers, f);
	if (!sleepers.count || due < first_due)
		first_due = due;
}

const struct map *files_all(void)
{
	return &files;
}

static void name_is_stale(struct file *f)
{
	files_want_walk = true;
	if (!f->glob)
		lose_name(f);
}

bool file_refresh(struct file *f)
{
	struct statx st;

	if (f->content.fd >= 0)
		return !statx(f->content.fd, "", AT_EMPTY_PATH, WANTED, &st) && update(f, &st);
	if (f->nameless)
		return false;
	if (!statx(AT_FDCWD, f->path, 0, WANTED, &st) && is_same(f, &st))
		return update(f, &st);
	name_is_stale(f);
	return false;
}

static size_t most_open(void)
{
	static struct rlimit limit;

	if (!limit.rlim_cur)
		getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur / 2 < MOST_OPEN ? limit.rlim_cur / 2 : MOST_OPEN;
}

/* The most recent is spared, so that two files can be compared. */
static void make_room(void)
{
	MAP_EACH(e, &open_files) {
		struct file *f = e->value;

		if (open_files.count < most_open() || !e->newer)
			return;
		if (!f->nameless && !f->content.archive)
			file_close(f);
	}
}

void file_failed(struct file *f, const char *cause)
{
	if (!settings.once) {
		retry_failed(&f->retry, "cannot read '%s': %s", f->path, cause);
		file_wake_at(f, f->retry.due);
	} else if (!f->retry.failures++) {
		diag_warn("cannot read '%s': %s", f->path, cause);
		input_status = STATUS_NO_INPUT;
	}
}

void file_damaged(struct file *f, const char *cause)
{
	if (f->damaged || file_writers(f) == WRITERS_SOME)
		return;
	diag_warn("cannot unpack all of '%s': %s", f->path, cause);
	f->damaged = true;
	if (settings.once)
		input_status = STATUS_DATA;
}

static bool open_by_name(struct file *f)
{
	struct statx st;

	make_room();
	/* The name may lead to a FIFO by now. */
	f->content.fd = open(f->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (f->content.fd < 0 && errno != ENOENT) {
		file_failed(f, strerror(errno));
		return false;
	}
	if (f->content.fd >= 0 && !statx(f->content.fd, "", AT_EMPTY_PATH, WANTED, &st) &&
	    is_same(f, &st))
		return true;
	io_close(&f->content.fd);
	name_is_stale(f);
	f->stamp = (struct stamp){ 0 }; /* so that the walk finds it changed */
	return false;
}

bool file_open(struct file *f)
{
	if (f->content.fd < 0 && (f->nameless || !open_by_name(f)))
		return false;
	set_remove(&open_files, f);
	set_add(&open_files, f);
	return true;
}

void file_close(struct file *f)
{
	content_rest(&f->content);
	io_close(&f->content.fd);
	set_remove(&open_files, f);
}

static bool is_local(const struct file *f)
{
	struct statfs fs;

	return !fstatfs(f->content.fd, &fs) && watch_is_local(&fs);
}

static bool is_one_of_a_crowd(const struct file *f)
{
	static int64_t next_count;
	size_t waiting = 0;

	if (files.count < CROWD || clock_now() < next_count)
		return false;
	next_count = clock_now() + SECOND;
	MAP_EACH(e, &files) {
		const struct file *other = e->value;

		waiting += other->family && !other->synced && !other->exhausted &&
		           other->key.device == f->key.device &&
		           other->log->sent.offset != other->stamp.size;
	}
	return waiting >= CROWD && is_local(f);
}

void file_make_durable(struct file *f)
{
	if (!f->synced && is_one_of_a_crowd(f) && !syncfs(f->content.fd)) {
		MAP_EACH(e, &files) {
			struct file *other = e->value;

			other->synced |= other->key.device == f->key.device;
		}
	}
	/* A file system that cannot be written to has nothing to sync. */
	if (!f->synced && fdatasync(f->content.fd) && errno != EINVAL && errno != EROFS)
		die(STATUS_IO, "cannot sync '%s': %m", f->path);
	f->synced = true;
}

/* A read lease is refused while anyone has the file open for writing. */
enum writers file_writers(struct file *f)
{
	if (!file_open(f) || !is_local(f))
		return WRITERS_UNKNOWN;
	signal(SIGIO, SIG_IGN); /* sent if a writer comes in the instant for which it is held */
	if (fcntl(f->content.fd, F_SETLEASE, F_RDLCK))
		return errno == EAGAIN ? WRITERS_SOME : WRITERS_UNKNOWN;
	fcntl(f->content.fd, F_SETLEASE, F_UNLCK);
	return WRITERS_NONE;
}

bool file_is_lost(const struct file *f)
{
	return f->nameless && f->content.fd < 0;
}

void file_forget(struct file *f)
{
	file_close(f);
	file_wake_at(f, NEVER);
	set_remove(&files_changed, f);
	map_remove(&files, MAP_KEY(f->key));
	free(f->path);
	free(f);
}
