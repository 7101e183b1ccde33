#include "disk/journal_image.h"

#include <errno.h>

#include "base/hash.h"
#include "base/io.h"
#include "base/wire.h"
#include "disk/file.h"

bool image_frame(struct image *im, uint64_t offset, struct frame *f)
{
	if (offset >= im->bytes.len)
		return false;
	struct wire w = { span_skip(buf_span(&im->bytes), offset), false };
	uint64_t checksum = wire_get(&w, 8);
	struct wire body = { wire_span(&w), false };
	struct span summed = body.rest;

	f->sequence = wire_get(&body, 8);
	f->order = (unsigned)wire_get(&body, 1);
	f->changes = body.rest;
	f->size = whole_sectors(FRAME_HEAD + f->changes.len);

	/* The checksum comes last, as the middle of a large frame is full of likely lengths. */
	bool sane = f->order < 40 && f->sequence && f->sequence < (uint64_t)1 << 48;

	for (int change = 0; change < 4 && sane && body.rest.len && !body.failed; change++) {
		sane = wire_get(&body, 1) <= 1;
		wire_span(&body);
		wire_span(&body);
	}
	return sane && !body.failed && hash_of(summed, im->id) == checksum;
}

void image_read(struct image *im, const char *path, const char *kind, unsigned version)
{
	struct frame f;

	*im = (struct image){ 0 };
	im->exists = !io_read_file(path, &im->bytes, 4 * GIB);
	if (!im->exists && errno != ENOENT && errno != ENOTDIR)
		die(errno == EACCES ? STATUS_DENIED : STATUS_IO, "cannot read '%s': %m", path);
	im->labelled = file_check_version(buf_span(&im->bytes), kind, version, path);
	if (!im->labelled || im->bytes.len < SECTOR)
		return;
	im->id = wire_get(&(struct wire){ { im->bytes.data + SECTOR - 8, 8 }, false }, 8);
	for (uint64_t at = SECTOR; at < im->bytes.len; at += f.size) {
		if (!image_frame(im, at, &f)) {
			f.size = SECTOR;
			continue;
		}
		if (f.sequence > im->highest)
			im->highest = f.sequence;
		if (f.order && f.sequence > im->sequence) {
			im->order = f.order;
			im->start = at;
		} else if (at != im->end || f.sequence != im->sequence + 1) {
			continue;
		}
		im->sequence = f.sequence;
		im->end = at + f.size;
	}
}

bool image_is_whole(const struct image *im)
{
	return im->order && im->highest == im->sequence && im->bytes.len >= file_size(im->order);
}

struct image *image_newer(struct image *own, struct image *spare)
{
	if (!spare->order || (own->order && own->id != spare->id))
		return own;
	if (own->sequence == spare->sequence)
		return image_is_whole(own) ? own : spare;
	return spare->sequence > own->sequence ? spare : own;
}
