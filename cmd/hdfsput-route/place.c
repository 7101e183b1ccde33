#include "place.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/map.h"
#include "disk/file.h"
#include "settings.h"

static struct map places;

struct place *place_of(struct span address)
{
	struct map_entry *e = map_put(&places, address);

	if (!e->value) {
		struct place *place = xalloc(sizeof(*place));

		place->address = e->key.data;
		place->store = address.len ? store_open(place->address, &settings.store) : NULL;
		e->value = place;
	}
	return e->value;
}

static void close_place(void *value)
{
	struct place *place = value;

	if (place->store)
		store_close(place->store);
	free(place);
}

void place_abort_all(void)
{
	MAP_EACH(e, &places)
		if (((struct place *)e->value)->store)
			store_abort(((struct place *)e->value)->store);
}

void place_close_all(void)
{
	map_free(&places, close_place);
}

enum store_outcome place_failed(struct store_error *error, const char *action, const char *path)
{
	bool absent = errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG;

	snprintf(error->text, sizeof(error->text), "cannot %s '%s': %m", action, path);
	return absent ? STORE_ABSENT : STORE_REFUSED;
}

static int make_parents(char *path)
{
	char *slash = strrchr(path, '/');

	if (slash == path)
		return 0;
	*slash = '\0';

	int made = mkdir(path, 0777);

	if (made < 0 && errno == ENOENT && make_parents(path) == 0)
		made = mkdir(path, 0777);
	*slash = '/';
	return made < 0 && errno != EEXIST ? -1 : 0;
}

int place_create(const char *path)
{
	int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
	int fd = open(path, flags, 0666);

	if (fd < 0 && errno == ENOENT) {
		char *copy = xstrdup(path);

		if (make_parents(copy) == 0)
			fd = open(path, flags, 0666);
		free(copy);
	}
	return fd;
}

/* Opens a new local file in a folder that will survive a power cut. */
static int create_durably(const char *path, struct store_error *error)
{
	char *folder = span_dup(span_between(path, strrchr(path, '/') + 1));
	int fd = -1;

	if (file_make_folders(folder, 0777) < 0 || (fd = place_create(path)) < 0)
		place_failed(error, "create a file in", folder);
	free(folder);
	return fd;
}

/* Closes fd, and makes its file durable if it is whole, or else removes it. */
static enum store_outcome end_creation(int fd, const char *path, bool whole,
                                       struct store_error *error)
{
	if (!whole) {
		place_failed(error, "write", path);
		close(fd);
		return unlink(path) == 0 ? STORE_REFUSED : STORE_IN_DOUBT;
	}
	file_sync(fd, path);
	close(fd);
	file_sync_parent(path);
	return STORE_DONE;
}

/* Returns a nameless file that holds the encoded bytes, and sets *length to their number. */
static int encode_aside(int fd, uint64_t *length, struct encoding encoding, const char *scratch)
{
	int out = open(scratch, O_RDWR | O_TMPFILE | O_CLOEXEC, PRIVATE_FILE);
	int64_t size = out < 0 ? -1 : encoder_run(encoding, fd, *length, out);

	/* Publishing is what empties a full disk, so it must not need room there. */
	if (size < 0) {
		io_close(&out);
		out = memfd_create("encoded", MFD_CLOEXEC);
		if (out < 0 || (size = encoder_run(encoding, fd, *length, out)) < 0)
			io_close(&out);
	}
	*length = (uint64_t)size;
	return out;
}

enum store_outcome place_upload(struct place *place, const char *path, int fd, uint64_t length,
                                struct encoding encoding, const char *scratch,
                                struct store_file *file, struct store_error *error)
{
	if (place->store && encoder_is_plain(encoding))
		return store_upload(place->store, path, fd, length, file, error);
	if (place->store) {
		int encoded = encode_aside(fd, &length, encoding, scratch);

		if (encoded < 0) {
			place_failed(error, "encode a file that is staged in", scratch);
			return STORE_REFUSED;
		}

		enum store_outcome outcome =
			store_upload(place->store, path, encoded, length, file, error);

		close(encoded);
		return outcome;
	}

	int out = create_durably(path, error);

	if (out < 0)
		return errno == EEXIST ? STORE_IN_DOUBT : STORE_REFUSED;

	int64_t size = encoder_run(encoding, fd, length, out);

	*file = (struct store_file){ .length = (uint64_t)size };
	return end_creation(out, path, size >= 0, error);
}

enum store_outcome place_stat(struct place *place, const char *path, struct store_file *file,
                              struct store_error *error)
{
	struct stat st;

	if (place->store)
		return store_stat(place->store, path, file, error);
	if (stat(path, &st) < 0)
		return place_failed(error, "look at", path);
	*file = (struct store_file){ .length = (uint64_t)st.st_size };
	return STORE_DONE;
}

enum store_outcome place_rename(struct place *place, const char *from, const char *to,
                                struct store_error *error)
{
	if (place->store)
		return store_rename(place->store, from, to, error);
	return rename(from, to) < 0 ? place_failed(error, "rename", from) : STORE_DONE;
}

enum store_outcome place_delete(struct place *place, const char *path, struct store_error *error)
{
	if (place->store)
		return store_delete(place->store, path, error);
	if (unlink(path) < 0)
		return place_failed(error, "remove", path);
	file_sync_parent(path);
	return STORE_DONE;
}

enum store_outcome place_touch(struct place *place, const char *path, struct store_error *error)
{
	struct store_file file;
	enum store_outcome outcome = place_stat(place, path, &file, error);

	if (outcome == STORE_DONE && !place->store)
		file_sync_parent(path);
	if (outcome != STORE_ABSENT)
		return outcome;
	if (place->store)
		return store_put(place->store, path, SPAN(""), &file, error);

	int fd = create_durably(path, error);

	return fd < 0 ? STORE_REFUSED : end_creation(fd, path, true, error);
}

enum store_outcome place_list(struct place *place, const char *path,
                              void (*each)(const char *name, const struct store_file *file,
                                           void *arg),
                              void *arg, struct store_error *error)
{
	if (place->store)
		return store_list(place->store, path, each, arg, error);

	DIR *dir = opendir(path);

	if (!dir)
		return place_failed(error, "list", path);
	for (struct dirent *e; errno = 0, (e = readdir(dir));)
		each(e->d_name, NULL, arg);

	enum store_outcome outcome = errno ? place_failed(error, "list", path) : STORE_DONE;

	closedir(dir);
	return outcome;
}
