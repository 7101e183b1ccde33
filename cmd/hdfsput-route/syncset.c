#include "syncset.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "disk/file.h"

/* Syncs that run side by side share the disk's flushes. */
#define THREADS 8

/* Beyond this many, one sync of the whole file system is cheaper than one each. */
#define MANY 64

struct item {
	const char *path;
	int fd;
	bool is_folder;
};

struct work {
	struct item **items;
	size_t count;
	atomic_size_t next;
};

static bool add(struct syncset *set, struct span path, int fd, bool is_folder)
{
	struct map_entry *e = map_put(&set->items, path);

	if (e->value)
		return false;
	e->value = xalloc(sizeof(struct item));
	*(struct item *)e->value = (struct item){ e->key.data, fd, is_folder };
	return true;
}

void syncset_add_file(struct syncset *set, const char *path, int fd)
{
	add(set, span_of(path), fd, false);
}

void syncset_add_parents(struct syncset *set, const char *path, size_t top_len)
{
	for (size_t len = strlen(path); len-- > top_len;)
		if (path[len] == '/')
			add(set, (struct span){ path, len ? len : 1 }, -1, true);
}

static void sync_item(const struct item *item)
{
	int fd = item->fd >= 0 ? item->fd : open(item->path, O_RDONLY | O_CLOEXEC);

	/* A folder that may be written but not read cannot be synced by anyone but its owner. */
	if (fd < 0 && (errno == ENOENT || (errno == EACCES && item->is_folder)))
		return;
	if (fd < 0 || (item->is_folder && fsync(fd) < 0 && errno != EINVAL))
		die(STATUS_IO, "cannot sync '%s': %m", item->path);
	if (!item->is_folder)
		file_sync(fd, item->path);
	if (fd != item->fd)
		close(fd);
}

static void *sync_items(void *arg)
{
	struct work *work = arg;

	for (size_t i; (i = work->next++) < work->count;)
		sync_item(work->items[i]);
	return NULL;
}

/* False for a file system, such as FUSE, on which syncfs promises less than fsync. */
static bool sync_file_system(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct statfs fs;

	if (fd < 0)
		return false;

	bool trusted = fstatfs(fd, &fs) == 0 &&
	               (fs.f_type == EXT4_SUPER_MAGIC || fs.f_type == XFS_SUPER_MAGIC ||
	                fs.f_type == BTRFS_SUPER_MAGIC || fs.f_type == TMPFS_MAGIC);

	if (trusted && syncfs(fd) < 0)
		die(STATUS_IO, "cannot sync the file system that holds '%s': %m", path);
	close(fd);
	return trusted;
}

static bool synced_in_bulk(struct map *devices, const struct item *item)
{
	static bool answers[] = { false, true };
	struct stat st;

	if ((item->fd >= 0 ? fstat(item->fd, &st) : stat(item->path, &st)) < 0)
		return false;

	struct map_entry *e = map_put(devices, MAP_KEY(st.st_dev));

	if (!e->value)
		e->value = &answers[sync_file_system(item->path)];
	return *(bool *)e->value;
}

void syncset_run(struct syncset *set)
{
	struct work work = { .items = xalloc((set->items.count + 1) * sizeof(struct item *)) };
	struct map devices = { 0 };
	pthread_t threads[THREADS - 1];
	size_t started = 0;

	MAP_EACH(e, &set->items)
		if (set->items.count <= MANY || !synced_in_bulk(&devices, e->value))
			work.items[work.count++] = e->value;
	while (started + 1 < work.count && started < COUNT_OF(threads) &&
	       pthread_create(&threads[started], NULL, sync_items, &work) == 0)
		started++;
	sync_items(&work);
	while (started)
		pthread_join(threads[--started], NULL);
	free(work.items);
	map_free(&devices, NULL);
	map_free(&set->items, free);
}
