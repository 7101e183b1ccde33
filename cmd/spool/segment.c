#include "segment.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/units.h"
#include "disk/file.h"

#define DIGITS 16
#define SUFFIX ".seg"

static int by_number(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

struct queue segment_list(const char *dir)
{
	struct queue numbers = QUEUE_OF(uint64_t);
	DIR *folder = opendir(dir);
	const struct dirent *entry;
	uint64_t number;

	while (folder && (errno = 0, entry = readdir(folder))) {
		if (strlen(entry->d_name) > DIGITS && !strcmp(entry->d_name + DIGITS, SUFFIX) &&
		    units_parse_number((struct span){ entry->d_name, DIGITS }, &number))
			queue_push(&numbers, &number);
	}
	if (!folder || errno)
		die(STATUS_IO, "cannot list '%s': %m", dir);
	closedir(folder);
	if (queue_count(&numbers))
		qsort(numbers.items.data, queue_count(&numbers), sizeof(number), by_number);
	return numbers;
}

char *segment_path(const char *dir, uint64_t number)
{
	return xprintf("%s/%0*" PRIu64 SUFFIX, dir, DIGITS, number);
}

uint64_t segment_bytes(const char *dir, uint64_t number)
{
	char *path = segment_path(dir, number);
	struct stat st;
	uint64_t size = stat(path, &st) == 0 ? (uint64_t)st.st_size : 0;

	free(path);
	return size;
}

static struct span read_bytes(struct segment *s, uint64_t offset, uint64_t len)
{
	buf_clear(&s->body);
	if (io_read_at(s->fd, &s->body, len, offset) < 0)
		die(STATUS_IO, "cannot read '%s': %m", s->path);
	return buf_span(&s->body);
}

bool segment_open(struct segment *s, const char *dir, uint64_t number, bool writing)
{
	segment_close(s);
	s->dir = dir;
	s->number = number;
	s->path = segment_path(dir, number);
	s->fd = open(s->path, (writing ? O_RDWR : O_RDONLY) | O_CLOEXEC);
	if (s->fd < 0 && errno != ENOENT)
		die(errno == EACCES ? STATUS_DENIED : STATUS_IO, "cannot open '%s': %m", s->path);
	if (s->fd >= 0)
		file_check_version(read_bytes(s, 0, 64), SPOOL_KIND, SPOOL_VERSION, s->path);
	return s->fd >= 0;
}

void segment_close(struct segment *s)
{
	io_close(&s->fd);
	free(s->path);
	buf_free(&s->body);
	*s = SEGMENT_CLOSED;
}

uint64_t segment_size(const struct segment *s)
{
	struct stat st;

	if (fstat(s->fd, &st) < 0)
		die(STATUS_IO, "cannot read '%s': %m", s->path);
	return (uint64_t)st.st_size;
}

bool segment_frame(struct segment *s, uint64_t offset, uint64_t limit, struct frame *f)
{
	return frame_parse(f, read_bytes(s, offset, FRAME_HEADER), s->number, offset) &&
	       f->end.offset <= limit;
}

bool segment_load(struct segment *s, struct frame *f)
{
	return frame_accept(f, read_bytes(s, f->end.start + FRAME_HEADER, f->body_len));
}

uint64_t segment_resume(struct segment *s, uint64_t offset, uint64_t limit)
{
	struct frame f;

	for (offset++; offset + FRAME_HEADER <= limit;) {
		struct span bytes = read_bytes(s, offset, 64 * KIB);

		if (bytes.len < FRAME_HEADER)
			break;

		size_t starts = bytes.len - FRAME_HEADER + 1;

		for (size_t at = frame_search(bytes); at < starts;
		     at += 1 + frame_search(span_skip(bytes, at + 1))) {
			if (frame_parse(&f, span_skip(bytes, at), s->number, offset + at) &&
			    f.end.offset <= limit)
				return offset + at;
		}
		offset += starts;
	}
	return limit;
}

bool segment_head(const char *dir, uint64_t number, struct frame *head)
{
	struct segment s = SEGMENT_CLOSED;
	bool found = segment_open(&s, dir, number, false) &&
	             segment_frame(&s, SEGMENT_START, UINT64_MAX, head);

	segment_close(&s);
	return found;
}

void segment_keep_aside(struct segment *s, uint64_t from, uint64_t to)
{
	char *folder = xprintf("%s/damaged", s->dir);
	char *path = xprintf("%s/%0*" PRIu64 "-%" PRIu64 "-%" PRIu64, folder, DIGITS, s->number,
	                     from, to);
	int fd = file_make_folders(folder, PRIVATE_FOLDER) < 0
	                 ? -1
	                 : open(path, O_WRONLY | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
	bool kept = fd >= 0;

	for (uint64_t at = from; kept && at < to; at += MIB) {
		struct span bytes = read_bytes(s, at, to - at < MIB ? to - at : MIB);

		kept = io_write(fd, bytes.data, bytes.len) == 0;
	}
	if (kept) {
		file_sync(fd, path);
		file_sync_folder(folder);
		diag_warn("'%s' is damaged from byte %" PRIu64 " to %" PRIu64
		          "; they are kept in '%s'",
		          s->path, from, to, path);
	} else {
		diag_warn("'%s' is damaged from byte %" PRIu64 " to %" PRIu64
		          ", and they cannot be "
		          "kept in '%s': %m",
		          s->path, from, to, path);
	}
	io_close(&fd);
	free(folder);
	free(path);
}

enum place_truth place_check(const char *dir, struct place place)
{
	struct segment s = SEGMENT_CLOSED;
	struct frame f;
	enum place_truth truth = PLACE_FALSE;

	if (segment_open(&s, dir, place.segment, false)) {
		/* Damage to the frame itself is no reason to doubt a place that another frame
		 * starts at. */
		uint64_t size = segment_size(&s);

		if (segment_frame(&s, place.start, size, &f)
		            ? f.end.check == place.check
		            : segment_frame(&s, place.offset, size, &f) &&
		                      f.end.records - f.records == place.records)
			truth = PLACE_TRUE;
	} else {
		struct queue numbers = segment_list(dir);
		const uint64_t *oldest = queue_at(&numbers, 0);

		if (!place.segment || (oldest && place.segment < *oldest))
			truth = PLACE_PASSED;
		queue_free(&numbers);
	}
	segment_close(&s);
	return truth;
}
