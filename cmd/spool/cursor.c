#include "cursor.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/wire.h"
#include "disk/file.h"
#include "scan.h"
#include "text/record.h"

#define KIND "cursor"
#define VERSION_OF_CURSOR 1
#define KEY "position"
#define LONGEST_NAME 200

static size_t name_length(const char *name)
{
	size_t len = 0;

	while (name[len] != '.' && record_is_name_byte((unsigned char)name[len]))
		len++;
	return len;
}

void cursor_check_name(const char *name)
{
	size_t len = name_length(name);

	if (!len || name[len] || len > LONGEST_NAME)
		die_usage("'%s' cannot be a name: use letters, digits, '_' and '-'", name);
}

static void set_paths(struct cursor *c, const char *dir, const char *folder, const char *name)
{
	*c = (struct cursor){ .path = xprintf("%s/%s/%s", dir, folder, name) };
	c->home = xprintf("%s.d", c->path);
}

/* False if the place had to be moved: to the start of its segment, which can only repeat records.
 */
static bool load(struct cursor *c, const char *dir)
{
	struct wire w = { 0 };
	struct frame head;

	c->is_new = !c->journal || !journal_get(c->journal, SPAN(KEY), &w.rest);
	c->stream = wire_get(&w, 8);
	c->receipted = wire_get(&w, 1);
	if (!place_of_token(wire_span(&w), &c->place) || place_check(dir, c->place) != PLACE_FALSE)
		return true;
	c->place = segment_head(dir, c->place.segment, &head) ? head.end : (struct place){ 0 };
	return false;
}

static void take_up(struct cursor *c, const char *dir)
{
	if (!load(c, dir))
		diag_warn("'%s' names a place that the spool does not have; it moves back, so "
		          "records "
		          "may come twice",
		          c->path);
	else if (c->stream)
		return;
	c->stream = random_id();
	cursor_save(c);
}

void cursor_open(struct cursor *c, const char *dir, const char *folder, const char *name)
{
	set_paths(c, dir, folder, name);
	free(file_state_folder(c->home));
	c->journal = journal_open(c->path, KIND, VERSION_OF_CURSOR);
	take_up(c, dir);
}

void cursor_declare(const char *dir, const char *name)
{
	struct cursor c;

	if (!cursor_peek(&c, dir, name)) {
		cursor_close(&c);
		set_paths(&c, dir, CURSORS, name);
		free(file_state_folder(c.home));

		/* If it is locked, its reader has just started, and makes it. */
		c.journal = journal_try_open(c.path, KIND, VERSION_OF_CURSOR);
		if (c.journal)
			take_up(&c, dir);
	}
	cursor_close(&c);
}

bool cursor_peek(struct cursor *c, const char *dir, const char *name)
{
	set_paths(c, dir, CURSORS, name);
	c->journal = journal_peek(c->path, KIND, VERSION_OF_CURSOR);
	load(c, dir);
	if (!c->place.segment)
		c->place = scan_oldest(dir, NULL);
	return c->journal;
}

void cursor_save(struct cursor *c)
{
	struct token token = place_token(c->place);
	struct buf value = { 0 };

	wire_add(&value, c->stream, 8);
	wire_add(&value, c->receipted, 1);
	wire_add_span(&value, token_span(&token));
	journal_put(c->journal, SPAN(KEY), buf_span(&value));
	journal_commit(c->journal);
	buf_free(&value);
}

void cursor_delete(struct cursor *c)
{
	char *copy = xprintf("%s.copy", c->path);

	if ((unlink(copy) < 0 && errno != ENOENT) || unlink(c->path) < 0)
		die(STATUS_IO, "cannot remove '%s': %m", c->path);
	rmdir(c->home);
	file_sync_parent(c->path);
	free(copy);
}

void cursor_close(struct cursor *c)
{
	if (c->journal)
		journal_close(c->journal);
	free(c->path);
	free(c->home);
}

struct map cursor_names(const char *dir)
{
	char *folder = xprintf("%s/" CURSORS, dir);
	struct dirent **entries = NULL;
	struct map names = { 0 };
	int count = scandir(folder, &entries, NULL, alphasort);

	if (count < 0 && errno != ENOENT)
		die(STATUS_IO, "cannot list '%s': %m", folder);
	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;
		size_t len = name_length(name);

		/* A cursor that is left only as its spare copy still holds its records. */
		if (len && (!name[len] || !strcmp(name + len, ".copy")))
			map_put(&names, (struct span){ name, len });
		free(entries[i]);
	}
	free(entries);
	free(folder);
	return names;
}
