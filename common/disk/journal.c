/* The format, and what a crash leaves at each step, are in journal_image.h. */
#include "disk/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/retry.h"
#include "base/wire.h"
#include "disk/file.h"
#include "disk/journal_image.h"

#define FIRST_ORDER 16
#define PEEK_TRIES 5

struct journal {
	char *path, *spare_path;
	int fd, spare;
	bool damaged;
	struct map entries;
	struct map changed; /* the keys touched since the last commit */
	struct buf frame;
	uint64_t id, sequence;
	unsigned order;
	uint64_t start, end; /* of the frames in use */
};

static void set_entry(struct journal *j, struct span key, struct span value)
{
	struct span *copy = xalloc(sizeof(*copy) + value.len + 1);
	struct map_entry *e = map_put(&j->entries, key);

	if (value.len)
		memcpy(copy + 1, value.data, value.len);
	*copy = (struct span){ (const char *)(copy + 1), value.len };
	free(e->value);
	e->value = copy;
}

static void load(struct journal *j, struct image *im)
{
	struct frame f;

	for (uint64_t at = im->start; at < im->end && image_frame(im, at, &f); at += f.size) {
		for (struct wire w = { f.changes, false }; w.rest.len && !w.failed;) {
			bool present = wire_get(&w, 1);
			struct span key = wire_span(&w), value = wire_span(&w);

			if (present)
				set_entry(j, key, value);
			else
				free(map_remove(&j->entries, key));
		}
	}
	j->id = im->id;
	j->order = im->order;
	j->start = im->start;
	j->end = im->end;
	j->sequence = im->sequence;
}

static void lose_spare(struct journal *j)
{
	diag_warn("cannot write the spare copy '%s': %m; going on without it", j->spare_path);
	io_close(&j->spare);
}

static _Atomic int64_t patience;

void journal_limit_waits(int64_t duration)
{
	patience = duration;
}

static void write_durably(struct journal *j, struct span bytes, uint64_t offset)
{
	struct retry retry = { 0 };

	/* A copy-on-write file system can run out of room even for an overwrite. */
	while (io_write_at(j->fd, bytes.data, bytes.len, offset)) {
		if (!file_disk_full() ||
		    (patience && retry.failures && clock_now() - retry.since >= patience))
			die(STATUS_IO, "cannot write '%s': %m", j->path);
		retry_failed(&retry, "cannot write '%s': %m", j->path);
		retry_sleep(&retry);
	}
	retry_succeeded(&retry);
	file_sync(j->fd, j->path);
	if (j->spare >= 0 && io_write_at(j->spare, bytes.data, bytes.len, offset))
		lose_spare(j);
}

/* Extends the file with zeros. Unless it must, it gives up on a full disk. */
static bool reserve(struct journal *j, unsigned order, bool must)
{
	uint64_t size = (uint64_t)lseek(j->fd, 0, SEEK_END);

	if (size >= file_size(order))
		return true;
	size_t len = file_size(order) - size;

	if (!must && file_free_space(j->path) < 4 * len)
		return false;
	char *zeros = xalloc(len);

	write_durably(j, (struct span){ zeros, len }, size);
	free(zeros);
	return true;
}

static void encode(struct journal *j, const struct map *keys)
{
	j->frame.len = 0;
	buf_room(&j->frame, FRAME_HEAD);
	j->frame.len = FRAME_HEAD;
	MAP_EACH(e, keys) {
		const struct span *value = map_get(&j->entries, e->key);

		wire_add(&j->frame, value != NULL, 1);
		wire_add_span(&j->frame, e->key);
		wire_add_span(&j->frame, value ? *value : SPAN(""));
	}
}

/* Fills in the head that encode left room for. */
static void seal(struct journal *j, unsigned order)
{
	struct buf *b = &j->frame;
	size_t len = b->len;

	b->len = 8;
	wire_add(b, len - 12, 4);
	wire_add(b, ++j->sequence, 8);
	wire_add(b, order, 1);
	b->len = 0;
	wire_add(b, hash_of((struct span){ b->data + 12, len - 12 }, j->id), 8);
	b->len = len;
}

static void append_frame(struct journal *j, unsigned order)
{
	seal(j, order);
	write_durably(j, buf_span(&j->frame), j->end);
	j->end += whole_sectors(j->frame.len);
}

static void write_snapshot(struct journal *j)
{
	unsigned order = j->order;

	encode(j, &j->entries);
	/* The room after a snapshot is what spreads its cost over many commits. */
	while (half_size(order) < 2 * j->frame.len)
		order++;
	if (order > j->order && reserve(j, order, j->frame.len > half_size(j->order))) {
		j->order = order;
		j->start = SECTOR;
	}
	j->start = j->end = j->start == SECTOR ? SECTOR + half_size(j->order) : SECTOR;
	append_frame(j, j->order);
}

static void start_afresh(struct journal *j, const char *kind, unsigned version)
{
	struct buf file = { .data = NULL };

	j->id = random_id();
	j->order = FIRST_ORDER;
	j->start = SECTOR;
	j->end = 2 * SECTOR;
	encode(j, &j->entries);
	seal(j, j->order);

	memset(buf_room(&file, file_size(j->order)), 0, file_size(j->order));
	file_add_version(&file, kind, version);
	file.len = SECTOR - 8;
	wire_add(&file, j->id, 8);
	buf_add_span(&file, buf_span(&j->frame));
	file.len = file_size(j->order);
	write_durably(j, buf_span(&file), 0);
	buf_free(&file);
}

static void report_damage(struct journal *j, struct image *own)
{
	char *aside = xprintf("%s.damaged-%" PRId64, j->path, clock_wall());
	int fd = open(aside, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_FILE);
	bool kept = fd >= 0 && !io_write(fd, own->bytes.data, own->bytes.len);

	diag_warn("'%s' is damaged; %s; the damaged file %s '%s'", j->path,
	          j->damaged ? "its latest changes may be lost" : "its spare copy has been used",
	          kept ? "is kept as" : "could not be kept as", aside);
	io_close(&fd);
	free(aside);
}

static void renew_spare(struct journal *j, struct image *spare)
{
	struct buf now = { 0 };

	j->spare = open(j->spare_path, O_WRONLY | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
	if (j->spare < 0 || io_read_file(j->path, &now, 4 * GIB) ||
	    (!span_equal(buf_span(&now), buf_span(&spare->bytes)) &&
	     (io_write(j->spare, now.data, now.len) || ftruncate(j->spare, (off_t)now.len))))
		lose_spare(j);
	buf_free(&now);
}

static bool is_blank(struct span s)
{
	return span_count(s, 0) == s.len;
}

static void recover(struct journal *j, const char *kind, unsigned version)
{
	struct image own, spare;

	image_read(&own, j->path, kind, version);
	image_read(&spare, j->spare_path, kind, version);
	struct image *best = image_newer(&own, &spare);
	struct span found = buf_span(&own.bytes);

	if (!own.labelled && !spare.labelled && !is_blank(found) &&
	    (!spare.exists || span_starts(found, SPAN("penstock "))))
		die(STATUS_DATA, "cannot use '%s': it is not a Penstock %s file", j->path, kind);

	/* The spare is made last, so without one this may be a creation that was cut short. */
	bool unborn = !spare.exists && own.highest <= 1;
	bool harmed = !unborn && (best != &own || !image_is_whole(&own));

	load(j, best);
	j->damaged = harmed && (!image_is_whole(best) || best->sequence < own.highest);
	if (harmed)
		report_damage(j, &own);
	if (!best->order) {
		start_afresh(j, kind, version);
	} else if (best == &spare) {
		write_durably(j, buf_span(&spare.bytes), 0);
	} else {
		/* A run may have been killed between its write and its sync. */
		file_sync(j->fd, j->path);
	}
	reserve(j, j->order, true);
	if (j->damaged) {
		/* Outrank the frames that are stranded beyond the damage. */
		j->sequence += own.highest + spare.highest;
		write_snapshot(j);
	}
	if (!spare.exists)
		file_sync_parent(j->path);
	renew_spare(j, &spare);
	buf_free(&own.bytes);
	buf_free(&spare.bytes);
}

static struct journal *new_journal(const char *path)
{
	struct journal *j = xalloc(sizeof(*j));

	j->path = xstrdup(path);
	j->spare_path = xprintf("%s.copy", path);
	j->fd = j->spare = -1;
	return j;
}

static struct journal *open_journal(const char *path, const char *kind, unsigned version, bool wait)
{
	struct journal *j = new_journal(path);

	j->fd = open(path, O_RDWR | O_CLOEXEC);
	if (j->fd < 0 && errno == ENOENT) {
		/* Whoever removes a journal means to start again. */
		unlink(j->spare_path);
		j->fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
	}
	if (j->fd < 0)
		die(errno == EACCES ? STATUS_DENIED : STATUS_IO, "cannot open '%s': %m", path);
	if (!wait && flock(j->fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		journal_close(j);
		return NULL;
	}
	file_lock(j->fd, path);
	recover(j, kind, version);
	return j;
}

struct journal *journal_open(const char *path, const char *kind, unsigned version)
{
	return open_journal(path, kind, version, true);
}

struct journal *journal_try_open(const char *path, const char *kind, unsigned version)
{
	return open_journal(path, kind, version, false);
}

struct journal *journal_peek(const char *path, const char *kind, unsigned version)
{
	struct journal *j = new_journal(path);

	/* A writer that overtakes the reading looks like damage, but not for long. */
	for (int tries = 1, done = false; !done; tries++) {
		struct image own, spare;

		image_read(&own, path, kind, version);
		image_read(&spare, j->spare_path, kind, version);
		struct image *best = image_newer(&own, &spare);

		done = !own.exists || image_is_whole(best) || tries == PEEK_TRIES;
		if (done && own.exists) {
			load(j, best);
			j->damaged = !image_is_whole(best) && spare.exists;
		}
		buf_free(&own.bytes);
		buf_free(&spare.bytes);
	}
	if (j->order || j->damaged)
		return j;
	journal_close(j);
	return NULL;
}

bool journal_damaged(const struct journal *j)
{
	return j->damaged;
}

const struct map *journal_entries(const struct journal *j)
{
	return &j->entries;
}

bool journal_get(const struct journal *j, struct span key, struct span *value)
{
	const struct span *found = map_get(&j->entries, key);

	if (found)
		*value = *found;
	return found != NULL;
}

void journal_put(struct journal *j, struct span key, struct span value)
{
	struct span old;

	if (journal_get(j, key, &old) && span_equal(old, value))
		return;
	map_put(&j->changed, key);
	set_entry(j, key, value);
}

void journal_remove(struct journal *j, struct span key)
{
	if (!map_get(&j->entries, key))
		return;
	map_put(&j->changed, key);
	free(map_remove(&j->entries, key));
}

void journal_commit(struct journal *j)
{
	if (!j->changed.count)
		return;
	encode(j, &j->changed);
	if (j->end + j->frame.len <= j->start + half_size(j->order))
		append_frame(j, 0);
	else
		write_snapshot(j);
	map_free(&j->changed, NULL);
}

/* Opening reads the whole file, so one that has emptied must not stay at its largest size. */
static void shrink(struct journal *j)
{
	unsigned order = FIRST_ORDER;

	encode(j, &j->entries);
	while (half_size(order) < 4 * j->frame.len)
		order++;
	if (order + 2 > j->order)
		return;
	if (j->start == SECTOR)
		write_snapshot(j);
	j->order = order;
	j->start = j->end = SECTOR;
	append_frame(j, order);
	if (ftruncate(j->fd, (off_t)file_size(order)) == 0 && j->spare >= 0 &&
	    ftruncate(j->spare, (off_t)file_size(order)) < 0)
		lose_spare(j);
}

void journal_close(struct journal *j)
{
	if (j->fd >= 0 && j->order && !j->changed.count)
		shrink(j);
	io_close(&j->spare);
	io_close(&j->fd);
	map_free(&j->entries, free);
	map_free(&j->changed, NULL);
	buf_free(&j->frame);
	free(j->path);
	free(j->spare_path);
	free(j);
}
