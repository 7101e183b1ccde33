#include "commit.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "disk/file.h"
#include "naming.h"
#include "settings.h"

/* How long a request is thought able to linger in a proxy or a queue. */
#define LATE_LIMIT (10 * MINUTE)

#define EXPLAIN(error, ...) snprintf((error)->text, sizeof((error)->text), __VA_ARGS__)

static bool is_settled(enum store_outcome outcome)
{
	return outcome == STORE_DONE || outcome == STORE_ABSENT;
}

static void save_and_unlock(struct piece *p)
{
	piece_save(p);
	state_unlock(p->state);
	state_commit(p->state);
}

void commit_abandon_temp(struct piece *p)
{
	uint64_t now = htole64((uint64_t)clock_wall());
	struct buf key = { 0 };

	state_place_key(&key, KEY_DEAD_NAME, p->place, span_of(p->temp));
	journal_put(p->state->journal, buf_span(&key), MAP_KEY(now));
	buf_free(&key);
}

void commit_sweep(struct state *s, struct place *place, const char *path, int64_t since)
{
	struct store_error error;
	int64_t age = clock_wall() - since;
	bool deleted =
		(place->reached || !place->store) && is_settled(place_delete(place, path, &error));

	/* Of a place that has stopped answering, no more is asked until it works again. */
	if (!deleted)
		place->reached = false;
	if ((place->store || !deleted) && age < (deleted ? LATE_LIMIT : 7 * DAY))
		return;

	struct buf key = { 0 };

	state_place_key(&key, KEY_DEAD_NAME, place, span_of(path));
	state_lock(s);
	journal_remove(s->journal, buf_span(&key));
	state_unlock(s);
	buf_free(&key);
}

/* Leaves p with a journalled temporary name that nothing has. */
static bool get_unused_temp(struct piece *p, bool in_use, struct store_error *error)
{
	state_lock(p->state);

	bool named = p->temp != NULL;
	bool used = named && !p->temp_unused;

	state_unlock(p->state);
	if (named && !used)
		return true;
	if (used && !is_settled(place_delete(p->place, p->temp, error)))
		return false;
	state_lock(p->state);
	if (used && p->place->store)
		commit_abandon_temp(p);
	naming_next_temp(p, in_use);
	save_and_unlock(p);
	return true;
}

static int open_bytes(struct piece *p, struct store_error *error, enum step *failure)
{
	char *path = p->staged ? piece_staged_path(p) : xstrdup(p->temp);
	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		*failure =
			place_failed(error, "open", path) == STORE_ABSENT ? STEP_LOST : STEP_FAILED;
	free(path);
	return fd;
}

/* The length of the whole lines among the first size bytes, or -1. */
static int64_t whole_lines(int fd, uint64_t size)
{
	struct buf tail = { 0 };
	const char *newline = NULL;
	ssize_t got = 0;

	while (size && !newline && got >= 0) {
		size_t len = size < 64 * KIB ? size : 64 * KIB;

		size -= len;
		tail.len = 0;
		got = io_read_at(fd, &tail, len, size);
		newline = got > 0 ? memrchr(tail.data, '\n', tail.len) : NULL;
	}
	size += newline ? (uint64_t)(newline - tail.data) + 1 : 0;
	buf_free(&tail);
	return got < 0 ? -1 : (int64_t)size;
}

/* Where the file and the journal disagree through damage, all whole lines are kept. */
static enum step fit_length(struct piece *p, int fd, bool *cut, struct store_error *error)
{
	struct stat st;
	int64_t length = -1;

	if (fstat(fd, &st) == 0) {
		bool behind = p->inherited && p->state->damaged && p->phase == PHASE_OPEN;
		bool is_text = p->encoding.format == FORMAT_TEXT;

		if ((uint64_t)st.st_size >= p->length && !(behind && is_text))
			return STEP_DONE;
		if (!is_text) {
			EXPLAIN(error, "the file staged for '%s' has lost its end", p->path);
			return settings.adopt ? STEP_LOST : STEP_STRANDED;
		}
		length = whole_lines(fd, (uint64_t)st.st_size);
	}
	if (length < 0) {
		place_failed(error, "read the records for", p->path);
		return STEP_FAILED;
	}
	if ((uint64_t)length < p->length) {
		diag_warn("only %" PRId64 " of the %" PRIu64 " bytes for '%s' are left on the disk",
		          length, p->length, p->path);
		*cut = true;
	}
	file_sync(fd, p->path);
	state_lock(p->state);
	piece_resize(p, (uint64_t)length, p->records);
	state_unlock(p->state);
	return STEP_DONE;
}

static enum step upload(struct piece *p, int fd, struct store_file *sent, struct store_error *error)
{
	if (!get_unused_temp(p, false, error))
		return STEP_FAILED;

	enum store_outcome outcome = place_upload(p->place, p->temp, fd, p->length, p->encoding,
	                                          p->state->folder, sent, error);

	p->temp_unused = outcome == STORE_REFUSED;
	return outcome == STORE_DONE ? STEP_DONE : STEP_FAILED;
}

static enum step cut_back(struct piece *p, int fd, struct store_error *error)
{
	if (ftruncate(fd, (off_t)p->length) < 0) {
		place_failed(error, "truncate", p->temp);
		return STEP_FAILED;
	}
	file_sync(fd, p->temp);
	return STEP_DONE;
}

/* A missing folder may be a disk that is not mounted yet, which says nothing about its files. */
static bool folder_is_missing(const struct piece *p)
{
	char *folder = span_dup(piece_folder(p));
	bool missing = *folder && access(folder, F_OK) < 0;

	free(folder);
	return missing;
}

enum step commit_prepare(struct piece *p, bool *cut, struct store_error *error)
{
	enum step step = STEP_DONE;
	int fd = open_bytes(p, error, &step);

	if (fd >= 0)
		step = fit_length(p, fd, cut, error);
	if (!p->length && (step == STEP_DONE || step == STEP_LOST)) {
		/* It was made, or only named, after the last checkpoint. */
		io_close(&fd);
		return !p->temp || is_settled(place_delete(p->place, p->temp, error)) ? STEP_DONE
		                                                                      : STEP_FAILED;
	}

	struct store_file sent = { .length = p->length };

	if (step == STEP_DONE)
		step = p->staged ? upload(p, fd, &sent, error) : cut_back(p, fd, error);
	io_close(&fd);

	/* It may be on a disk that is not mounted yet. */
	if (step == STEP_LOST && !p->staged && !settings.adopt)
		return STEP_STRANDED;
	if (step == STEP_DONE) {
		state_lock(p->state);
		p->phase = PHASE_READY;
		p->sent = sent;
		save_and_unlock(p);
	}
	return step;
}

/* Either a reader has taken the published file, or someone has removed the temporary one. */
static enum step both_are_gone(struct piece *p, bool tried, struct store_error *error)
{
	if (!p->place->store && tried && !folder_is_missing(p))
		return STEP_DONE;
	if (p->staged && (settings.adopt || (!tried && !p->place->store))) {
		state_lock(p->state);
		p->phase = PHASE_CLOSED;
		save_and_unlock(p);
		EXPLAIN(error, "'%s' has disappeared", p->temp);
		return STEP_FAILED;
	}
	EXPLAIN(error, "neither '%s' nor its temporary file is there", p->path);
	return p->staged || (tried && !settings.adopt) ? STEP_STRANDED : STEP_LOST;
}

enum step commit_rename(struct piece *p, bool tried, struct store_error *error)
{
	enum store_outcome outcome = place_rename(p->place, p->temp, p->path, error);
	struct store_error ignored;
	struct store_file found;

	if (outcome == STORE_DONE)
		return STEP_DONE;

	/* The temporary name first: a late rename between the two looks must not hide both. */
	if (outcome == STORE_REFUSED ||
	    place_stat(p->place, p->temp, &found, &ignored) != STORE_ABSENT)
		return STEP_FAILED;
	outcome = place_stat(p->place, p->path, &found, error);
	if (outcome == STORE_ABSENT)
		return both_are_gone(p, tried, error);
	if (outcome != STORE_DONE)
		return STEP_FAILED;
	return !p->place->store ||
	                       store_confirm(p->place->store, p->path, &found, error) == STORE_DONE
	               ? STEP_DONE
	               : STEP_FAILED;
}

bool commit_copy_live(struct piece *p, uint64_t *copied, struct store_error *error)
{
	struct store *store = p->place->store;
	struct store_file file;
	enum step ignored;

	if (!*copied && !get_unused_temp(p, true, error))
		return false;

	int fd = open_bytes(p, error, &ignored);

	if (fd < 0)
		return false;
	state_lock(p->state);

	uint64_t length = p->length;

	state_unlock(p->state);

	enum store_outcome outcome =
		*copied ? store_append(store, p->temp, fd, *copied, length - *copied, error)
			: store_upload(store, p->temp, fd, length, &file, error);

	close(fd);
	p->temp_unused = !*copied && outcome == STORE_REFUSED;
	*copied = outcome == STORE_DONE ? length : 0;
	return outcome == STORE_DONE;
}

bool commit_probe(struct piece *p, struct store_error *error)
{
	struct store_file file;

	if (!get_unused_temp(p, false, error))
		return false;

	enum store_outcome outcome = store_put(p->place->store, p->temp, SPAN(""), &file, error);

	p->temp_unused = outcome == STORE_REFUSED;
	return outcome == STORE_DONE && get_unused_temp(p, false, error);
}
