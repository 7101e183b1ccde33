/* Cutting the next batch of records from a file. */
#pragma once

#include "files.h"

enum batch_result {
	BATCH_MADE,
	BATCH_END,
	BATCH_HELD_RECORD, /* only a multi-line record is left, which may go on */
	BATCH_HELD_LINE,   /* only a line without a newline is left */
	BATCH_CHANGED,     /* the file no longer holds its log */
	BATCH_FAILED,      /* see f->content.error */
};

/*
 * Reads the open file from its log's sent place, up to f->goal at most. For BATCH_MADE it fills the
 * empty buffer and the mark, and moves that place.
 */
enum batch_result batch_cut(struct file *f, struct buf *lines, struct mark *mark);
