#include "turns.h"

#include <stdlib.h>

#include "names.h"
#include "settings.h"

struct family {
	char *name;
	void **files; /* once sorted, the oldest is last */
	size_t count, room;
	bool sorted;
};

static struct map families; /* in the order of their turns */

/* Only one archive is read at a time: each takes memory, and cannot be closed and taken up again.
 */
static struct file *unpacking;

void turns_join(struct file *f)
{
	if (f->family)
		return;
	struct span name = settings.once ? SPAN("") : name_family(f->log->origin);
	struct map_entry *e = map_put(&families, name);
	struct family *family = e->value;

	if (!family) {
		family = e->value = xalloc(sizeof(*family));
		family->name = span_dup(name);
	}
	if (family->count == family->room) {
		family->room = 2 * family->room + 1;
		family->files = xrealloc(family->files, family->room, sizeof(void *));
	}
	family->files[family->count++] = f;
	family->sorted = false;
	f->family = family;
	f->queued_mtime = f->stamp.mtime;
	f->goal = 0;
}

void turns_leave(struct file *f)
{
	struct family *family = f->family;

	if (!family)
		return;
	size_t at = --family->count;

	while (family->files[at] != f)
		at--;
	memmove(family->files + at, family->files + at + 1, (family->count - at) * sizeof(void *));
	f->family = NULL;
	if (unpacking == f)
		unpacking = NULL;
	if (family->count)
		return;
	map_remove(&families, span_of(family->name));
	free(family->name);
	free(family->files);
	free(family);
}

bool turns_waiting(void)
{
	return families.count;
}

static int newest_first(const void *left, const void *right)
{
	const struct file *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->queued_mtime != b->queued_mtime)
		return a->queued_mtime > b->queued_mtime ? -1 : 1;
	return name_order(b->path, a->path);
}

struct file *turns_next(void)
{
	struct family *family = families.oldest->value;

	if (families.count > 1) {
		map_remove(&families, span_of(family->name));
		map_put(&families, span_of(family->name))->value = family;
	}
	if (!family->sorted)
		qsort(family->files, family->count, sizeof(void *), newest_first);
	family->sorted = true;

	struct file *f = family->files[family->count - 1];

	if (!f->content.kind)
		return f;
	if (!unpacking)
		unpacking = f;
	return unpacking;
}
