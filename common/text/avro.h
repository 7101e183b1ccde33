/*
 * Avro's binary encoding, and Flume's event in it: a map of headers, then the body. The readers
 * take bytes from a wire, whose failed flag tells of input that is cut short or malformed.
 */
#pragma once

#include "base/wire.h"
#include "text/record.h"

void avro_add_event(struct buf *out, struct record *rec);

/* Starts rec afresh, with a body that borrows the wire's bytes. False if the wire has failed. */
bool avro_get_event(struct wire *w, struct record *rec);

/* Lengths, counts, and the indexes of enums and unions are all longs. */
void avro_add_long(struct buf *out, int64_t value);
int64_t avro_get_long(struct wire *w);

/* Strings too. */
void avro_add_bytes(struct buf *out, struct span bytes);
struct span avro_get_bytes(struct wire *w);

/* Whether an array or a map has another item, which the caller then reads. *left starts as 0. */
bool avro_next_item(struct wire *w, uint64_t *left);
