/*
 * A segment is the file DIR/NUMBER.seg: a version line, a head frame, and frames in the order in
 * which they were taken. Numbers rise by one. A read that fails ends the process.
 */
#pragma once

#include "base/queue.h"
#include "frame.h"

#define SPOOL_KIND "spool"
#define SPOOL_VERSION 1

/* The length of the version line, and so the offset of the head. */
#define SEGMENT_START (sizeof("penstock " SPOOL_KIND " 1\n") - 1)

struct segment {
	const char *dir;
	uint64_t number;
	char *path;
	int fd;
	struct buf body; /* of the frame last loaded */
};

#define SEGMENT_CLOSED ((struct segment){ .fd = -1 })

/* The numbers, as a rising queue of uint64_t for the caller to free. */
struct queue segment_list(const char *dir);

/* To be freed. */
char *segment_path(const char *dir, uint64_t number);

/* The size of its file, or 0 if that is gone. */
uint64_t segment_bytes(const char *dir, uint64_t number);

/* Closes what s was. False if there is no such segment; dies if it is of another version. */
bool segment_open(struct segment *s, const char *dir, uint64_t number, bool writing);
void segment_close(struct segment *s);

uint64_t segment_size(const struct segment *s);

/* Reads the header of a frame that starts at offset and ends by limit. */
bool segment_frame(struct segment *s, uint64_t offset, uint64_t limit, struct frame *f);

/* Reads that frame's body into s->body, and checks it. */
bool segment_load(struct segment *s, struct frame *f);

/* The offset of the first such frame after offset, or limit. */
uint64_t segment_resume(struct segment *s, uint64_t offset, uint64_t limit);

/* Reads the header of a segment's head. */
bool segment_head(const char *dir, uint64_t number, struct frame *head);

/* Copies bytes to the folder DIR/damaged, and says so. */
void segment_keep_aside(struct segment *s, uint64_t from, uint64_t to);

enum place_truth {
	PLACE_TRUE,
	PLACE_PASSED, /* older than all that is held */
	PLACE_FALSE,
};

enum place_truth place_check(const char *dir, struct place place);
