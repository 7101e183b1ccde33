#include "first.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/io.h"
#include "names.h"
#include "settings.h"
#include "text/json.h"

#define STRIDE (64 * KIB)

struct entry {
	uint64_t offset;
	bool used;
	char path[];
};

static struct map entries; /* by inode number */

static bool add_entry(struct span object, struct buf *scratch)
{
	struct span file = json_member(object, "file");
	int64_t inode, offset;

	if (json_type(file) != JSON_STRING || !json_integer(json_member(object, "inode"), &inode) ||
	    !json_integer(json_member(object, "pos"), &offset) || offset < 0)
		return false;
	struct span path = json_text(file, scratch);
	struct entry *entry = xalloc(sizeof(*entry) + path.len + 1);
	struct map_entry *e = map_put(&entries, MAP_KEY(inode));

	entry->offset = (uint64_t)offset;
	memcpy(entry->path, path.data, path.len);
	free(e->value);
	e->value = entry;
	return true;
}

void first_import(const char *path)
{
	struct buf text = { 0 }, scratch = { 0 };
	struct span item;

	if (io_read_file(path, &text, 256 * MIB))
		die(STATUS_NO_INPUT, "cannot read '%s': %m", path);
	struct span list = json_parse(buf_span(&text));
	struct json_items items = json_items(list);

	/* Flume leaves the file empty while it follows nothing. */
	if (text.len && json_type(list) != JSON_ARRAY)
		die(STATUS_DATA, "cannot import '%s': it is not a whole JSON array", path);
	for (size_t n = 1; json_next(&items, NULL, &item); n++)
		if (!add_entry(item, &scratch))
			die(STATUS_DATA,
			    "cannot import '%s': entry %zu needs the numbers \"inode\" and \"pos\" "
			    "and "
			    "the string \"file\"",
			    path, n);
	buf_free(&text);
	buf_free(&scratch);
}

bool first_has_say(void)
{
	return ledger_is_new() && (settings.from_end || entries.count);
}

/* Where the line that goes on at offset starts. */
static uint64_t line_start(struct content *c, uint64_t offset)
{
	struct buf scratch = { 0 };

	for (const char *newline = NULL; offset && !newline; scratch.len = 0) {
		size_t len = offset < STRIDE ? offset : STRIDE;
		struct span bytes = content_read(c, &scratch, len, offset - len);

		newline = memrchr(bytes.data, '\n', bytes.len);
		offset -= newline ? len - (size_t)(newline + 1 - bytes.data) : len;
	}
	buf_free(&scratch);
	return offset;
}

/* Flume keeps no sample of the content, so the name and the line ends are all there is to check. */
static bool fits(const struct entry *entry, struct file *f)
{
	uint64_t size = content_size(&f->content), offset = entry->offset - f->content.base;

	if (!span_equal(name_plain(f->path), name_plain(entry->path)) &&
	    !name_extends(f->path, name_stem(entry->path)))
		return false;
	return !f->content.kind && entry->offset >= f->content.base && offset <= size &&
	       (offset == size || line_start(&f->content, offset) == offset);
}

void first_place(struct file *f)
{
	struct entry *entry = map_get(&entries, MAP_KEY(f->key.inode.number));
	struct content *c = &f->content;
	struct place place;
	uint64_t offset = 0;

	if (!first_has_say())
		return;
	if (entry && fits(entry, f)) {
		entry->used = true;
		offset = entry->offset - c->base;
	} else if (settings.from_end && !entry) {
		offset = c->kind ? content_size(c) : line_start(c, content_size(c));
	}
	if (place_at(c, offset, &place))
		f->log->acked = f->log->sent = place;
}

void first_finish(void)
{
	MAP_EACH(e, &entries) {
		const struct entry *entry = e->value;

		if (!entry->used && entry->offset)
			diag_warn("Flume's position %" PRIu64 " in '%s' fits no followed file, and "
			          "is not used",
			          entry->offset, entry->path);
	}
	map_free(&entries, free);
}
