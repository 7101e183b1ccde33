#include "tail.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/helper.h"
#include "base/io.h"
#include "base/wire.h"
#include "disk/file.h"

static void put_token(struct tail *t, uint64_t stream, struct token token)
{
	struct map_entry *entry = map_put(&t->tokens, MAP_KEY(stream));

	if (!entry->value)
		entry->value = xalloc(sizeof(token));
	*(struct token *)entry->value = token;
}

bool tail_token(const struct tail *t, uint64_t stream, struct token *token)
{
	const struct token *held = map_get(&t->tokens, MAP_KEY(stream));

	if (held)
		*token = *held;
	return held;
}

static void read_table(struct tail *t, const struct frame *head)
{
	struct buf table = { 0 };

	if (frame_unpack(head, buf_span(&t->segment.body), &table)) {
		for (struct wire w = { .rest = buf_span(&table) }; w.rest.len && !w.failed;) {
			uint64_t stream = wire_get(&w, 8);

			put_token(t, stream, token_of(wire_span(&w)));
		}
	}
	buf_free(&table);
}

static void apply(struct tail *t, const struct frame *f)
{
	t->parts_end = f->end;
	if (f->flags & FRAME_MORE)
		return;
	t->end = f->end;
	if (f->flags & FRAME_HEAD) {
		t->head = f->end;
		t->latest = f->arrival;
	} else if (f->end.records > t->head.records) {
		t->begun = t->begun ? t->begun : f->taken;
		t->latest = f->records && f->taken > t->latest ? f->taken : t->latest;
	}
	if (f->flags & FRAME_RETIRE)
		free(map_remove(&t->tokens, MAP_KEY(f->stream)));
	else if (f->stream && !t->damaged)
		put_token(t, f->stream, f->token);
}

/* Whether a frame after the bad bytes at offset says that they were once durable. */
static bool was_synced(struct tail *t, uint64_t offset, uint64_t size)
{
	struct frame f;

	/* A segment gets its name only after its head is synced. */
	if (offset == SEGMENT_START)
		return true;
	for (uint64_t at = offset; at < size;) {
		if (!segment_frame(&t->segment, at, size, &f))
			at = segment_resume(&t->segment, at, size);
		else if (f.synced > offset)
			return true;
		else
			at = f.end.offset;
	}
	return false;
}

static void cut_back(struct tail *t)
{
	int cause = errno;

	if (ftruncate(t->segment.fd, (off_t)t->end.offset) < 0)
		die(STATUS_IO, "cannot cut '%s' back to its last whole batch: %m", t->segment.path);
	t->parts_end = t->end;
	errno = cause;
}

/* A write that was cut short is no news. Anything else might be, so it is kept. */
static void clear_debris(struct tail *t, uint64_t bad, uint64_t size)
{
	struct frame f;
	bool cut_short = size - bad < FRAME_HEADER ||
	                 (segment_frame(&t->segment, bad, UINT64_MAX, &f) && f.end.offset > size);

	if (!cut_short)
		segment_keep_aside(&t->segment, bad, size);
	cut_back(t);
	file_sync(t->segment.fd, t->segment.path);
}

static void read_frames(struct tail *t, uint64_t size)
{
	uint64_t at = t->end.offset;
	struct frame f;

	while (at < size) {
		if (segment_frame(&t->segment, at, size, &f) && segment_load(&t->segment, &f)) {
			if (f.flags & FRAME_HEAD)
				read_table(t, &f);
			apply(t, &f);
			at = f.end.offset;
		} else if (was_synced(t, at, size)) {
			/* Without tokens a source starts from its own position: a repeat, at worst.
			 */
			map_free(&t->tokens, free);
			t->damaged = true;
			t->end.offset = at = segment_resume(&t->segment, at, size);
		} else {
			break;
		}
	}
	t->parts_end = t->end;
	t->damaged |= !t->head.segment;
	t->debris = t->end.offset < size ? size - t->end.offset : 0;
	if (t->writing && t->debris)
		clear_debris(t, at, size);
}

static void finish_sync(struct tail *t, bool wait)
{
	if (!tail_syncing(t) || !helper_done(t->syncer, wait))
		return;
	if (!t->quickest_sync || clock_now() - t->sync_began < t->quickest_sync)
		t->quickest_sync = clock_now() - t->sync_began + 1;
	t->durable = t->syncing;
	t->syncing = (struct place){ 0 };
}

/* Whoever began the segment had synced all before it, but may have died before syncing its name. */
static bool enter(struct tail *t, uint64_t number)
{
	finish_sync(t, true);
	if (!segment_open(&t->segment, t->dir, number, t->writing))
		return false;
	file_sync_folder(t->dir);
	t->end.segment = number;
	t->end.offset = SEGMENT_START;
	t->durable = t->parts_end = t->end;
	t->head = (struct place){ 0 };
	t->begun = 0;
	t->damaged = false;
	return true;
}

static bool is_newest(const struct tail *t, struct stat *st)
{
	if (t->segment.fd < 0 || fstat(t->segment.fd, st) < 0 || !st->st_nlink)
		return false;

	char *next = segment_path(t->dir, t->segment.number + 1);
	bool newest = access(next, F_OK) < 0 && errno == ENOENT;

	free(next);
	return newest;
}

static void catch_up(struct tail *t)
{
	struct stat st;

	if (is_newest(t, &st)) {
		if ((uint64_t)st.st_size < t->end.offset && t->head.segment)
			die(STATUS_DATA, "'%s' was cut short while in use", t->segment.path);
		read_frames(t, (uint64_t)st.st_size);
		return;
	}
	if (fstat(t->lock, &st) == 0 && !st.st_nlink)
		die(STATUS_AGAIN, "the spool '%s' was removed while in use", t->dir);

	struct queue numbers = segment_list(t->dir);
	size_t count = queue_count(&numbers);

	map_free(&t->tokens, free);
	if (count && enter(t, *(uint64_t *)queue_at(&numbers, count - 1))) {
		read_frames(t, segment_size(&t->segment));
	} else {
		finish_sync(t, true);
		segment_close(&t->segment);
	}
	queue_free(&numbers);
}

static void take_lock(struct tail *t, int how)
{
	if (TEMP_FAILURE_RETRY(flock(t->lock, how)) < 0)
		die(STATUS_IO, "cannot lock '%s': %m", t->dir);
}

void tail_lock(struct tail *t)
{
	take_lock(t, t->writing ? LOCK_EX : LOCK_SH);
	catch_up(t);
}

void tail_unlock(struct tail *t)
{
	take_lock(t, LOCK_UN);
}

void tail_refresh(struct tail *t)
{
	tail_lock(t);
	tail_unlock(t);
}

void tail_open(struct tail *t, const char *dir, bool create, bool writing)
{
	*t = (struct tail){ .writing = writing, .segment = SEGMENT_CLOSED };
	t->dir = create ? file_state_folder(dir) : realpath(dir, NULL);
	if (!t->dir)
		die(STATUS_NO_INPUT, "cannot open the spool '%s': %m", dir);

	char *path = xprintf("%s/lock", t->dir);
	struct queue numbers = segment_list(t->dir);

	create |= queue_count(&numbers) != 0;
	t->lock = open(path, O_RDONLY | O_CLOEXEC | (create ? O_CREAT : 0), PRIVATE_FILE);
	if (t->lock < 0 && errno == ENOENT)
		die(STATUS_NO_INPUT, "'%s' is not a spool", dir);
	if (t->lock < 0)
		die(errno == EACCES ? STATUS_DENIED : STATUS_IO, "cannot open '%s': %m", path);
	queue_free(&numbers);
	free(path);
	tail_refresh(t);
}

bool tail_append(struct tail *t, struct frame *f, struct span lines)
{
	f->taken = clock_wall();
	f->arrival = f->arrival ? f->arrival : f->taken;
	f->synced = t->durable.offset;
	frame_pack(f, t->parts_end, lines, &t->packed);
	if (io_write_at(t->segment.fd, t->packed.data, t->packed.len, f->end.start) < 0) {
		if (!file_disk_full())
			die(STATUS_IO, "cannot append to '%s': %m", t->segment.path);
		cut_back(t);
		return false;
	}
	t->unsealed = true;
	apply(t, f);
	return true;
}

static bool write_head(struct tail *t, const char *path, struct frame *head, uint64_t number)
{
	struct place start = t->end;
	struct buf bytes = { 0 };

	MAP_EACH(e, &t->tokens) {
		uint64_t stream;

		memcpy(&stream, e->key.data, sizeof(stream));
		wire_add(&bytes, stream, 8);
		wire_add_span(&bytes, token_span(e->value));
	}
	start.segment = number;
	start.offset = SEGMENT_START;
	*head = (struct frame){ .flags = FRAME_HEAD, .taken = clock_wall(), .arrival = t->latest };
	frame_pack(head, start, buf_span(&bytes), &t->packed);
	bytes.len = 0;
	file_add_version(&bytes, SPOOL_KIND, SPOOL_VERSION);
	buf_add_span(&bytes, buf_span(&t->packed));

	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, PRIVATE_FILE);
	bool written = fd >= 0 && io_write(fd, bytes.data, bytes.len) == 0;

	if (written)
		file_sync(fd, path);
	io_close(&fd);
	buf_free(&bytes);
	return written;
}

bool tail_roll(struct tail *t)
{
	/* A new spool counts from the time, so that a cursor left from an old one lies before it.
	 */
	uint64_t number = t->segment.fd >= 0 ? t->end.segment + 1 : (uint64_t)clock_wall();
	char *draft = xprintf("%s/next", t->dir);
	char *path = segment_path(t->dir, number);
	struct frame head;

	/* The old segment and the draft are synced side by side, and both before the rename. */
	tail_start_sync(t);

	bool made = write_head(t, draft, &head, number);

	if (made)
		tail_sync(t);
	made = made && rename(draft, path) == 0 && enter(t, number);

	if (!made && !file_disk_full())
		die(STATUS_IO, "cannot make '%s': %m", path);
	if (made) {
		apply(t, &head);
		t->durable = t->end;
		t->unsealed = false;
	}
	free(draft);
	free(path);
	return made;
}

static void sync_segment(void *arg)
{
	const struct segment *s = arg;

	file_sync(s->fd, s->path);
}

void tail_start_sync(struct tail *t)
{
	if (tail_syncing(t) || !tail_unsynced(t))
		return;
	if (!t->syncer)
		t->syncer = helper_open();
	t->syncing = t->end;
	t->sync_began = clock_now();
	helper_start(t->syncer, sync_segment, &t->segment);
}

void tail_pump(struct tail *t)
{
	finish_sync(t, false);
}

void tail_watch(const struct tail *t, struct waiter *w)
{
	if (tail_syncing(t))
		helper_watch(t->syncer, w);
}

void tail_sync(struct tail *t)
{
	finish_sync(t, true);
	if (tail_unsynced(t))
		file_sync(t->segment.fd, t->segment.path);
	t->durable = t->end;
}

void tail_seal(struct tail *t)
{
	if (!t->unsealed)
		return;
	tail_lock(t);
	tail_sync(t);
	if (t->segment.fd >= 0)
		tail_append(t, &(struct frame){ 0 }, SPAN(""));
	tail_unlock(t);
	t->unsealed = false;
}

void tail_close(struct tail *t)
{
	finish_sync(t, true);
	helper_close(t->syncer);
	segment_close(&t->segment);
	map_free(&t->tokens, free);
	buf_free(&t->packed);
	close(t->lock);
	free(t->dir);
}
