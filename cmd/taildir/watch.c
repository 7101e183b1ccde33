#include "watch.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "base/map.h"
#include "globs.h"

#define ZFS_MAGIC 0x2fc12fc1
#define NAME_EVENTS (IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF | IN_DELETE_SELF)
#define WRITE_EVENTS (IN_MODIFY | IN_ATTRIB)

/* A folder, or the file behind a link. */
struct watch {
	int id;
	bool wanted;
	struct map paths; /* that lead to it */
};

static int inotify = -1;
static struct map watches;
static bool incomplete;

void watch_open(void)
{
	inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (inotify < 0)
		diag_note("cannot use inotify: %m; polling instead");
}

bool watch_is_local(const struct statfs *fs)
{
	static const uint32_t types[] = { EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,  BTRFS_SUPER_MAGIC,
		                          TMPFS_MAGIC,      F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC,
		                          ZFS_MAGIC };

	for (size_t i = 0; i < COUNT_OF(types); i++)
		if ((uint32_t)fs->f_type == types[i])
			return true;
	return false;
}

static void add(const char *path, uint32_t events)
{
	struct statfs fs;

	if (inotify < 0)
		return;
	int id = inotify_add_watch(inotify, path, events | IN_MASK_ADD);

	if (id < 0) {
		incomplete |= errno == ENOSPC || (errno == EACCES && (events & IN_MODIFY));
		return;
	}
	struct map_entry *e = map_put(&watches, MAP_KEY(id));

	if (!e->value)
		e->value = xalloc(sizeof(struct watch));
	struct watch *w = e->value;

	if (!w->wanted)
		map_free(&w->paths, NULL);
	w->id = id;
	w->wanted = true;
	map_put(&w->paths, span_of(path));
	incomplete |= !statfs(path, &fs) && !watch_is_local(&fs);
}

void watch_folder(const char *path, bool for_writes)
{
	add(path, NAME_EVENTS | IN_ONLYDIR | (for_writes ? WRITE_EVENTS : 0));
}

void watch_link(const char *path)
{
	add(path, NAME_EVENTS | WRITE_EVENTS);
}

bool watch_sweep(void)
{
	bool covered = inotify >= 0 && !incomplete;

	MAP_EACH(e, &watches) {
		struct watch *w = e->value;

		if (w->wanted) {
			w->wanted = false;
			continue;
		}
		inotify_rm_watch(inotify, w->id);
		map_remove(&watches, MAP_KEY(w->id));
		map_free(&w->paths, NULL);
		free(w);
	}
	incomplete = false;
	return covered;
}

void watch_wait(struct waiter *w)
{
	waiter_add(w, inotify, POLLIN);
}

static bool take_event(const struct inotify_event *event, struct map *paths)
{
	const struct watch *w = map_get(&watches, MAP_KEY(event->wd));

	if (!w)
		return event->mask & IN_Q_OVERFLOW;
	if (!(event->mask & WRITE_EVENTS))
		return !event->len || globs_concern(event->name, event->mask & IN_ISDIR);
	MAP_EACH(e, &w->paths) {
		char *path = event->len ? xprintf("%s/%s", e->key.len > 1 ? e->key.data : "",
		                                  event->name)
		                        : xstrdup(e->key.data);

		map_put(paths, span_of(path));
		free(path);
	}
	return false;
}

bool watch_read(void (*written)(const char *path))
{
	static _Alignas(struct inotify_event) char events[256 * KIB];
	ssize_t len = inotify < 0 ? 0 : read(inotify, events, sizeof(events));
	struct map paths = { 0 };
	bool renamed = false;

	for (ssize_t at = 0; at < len;) {
		const struct inotify_event *event = (const void *)(events + at);

		renamed |= take_event(event, &paths);
		at += (ssize_t)(sizeof(*event) + event->len);
	}
	MAP_EACH(e, &paths)
		written(e->key.data);
	map_free(&paths, NULL);
	return renamed;
}
