/*
 * Fuzz targets. Each takes any bytes and aborts if a promise of its module is broken. They share
 * one program, in which $FUZZ_TARGET chooses: libFuzzer drives it in t/fuzz/run, and replay.c in
 * the test suite.
 */
#pragma once

#include "base/wire.h"
#include "text/record.h"

#define REQUIRE(truth) ((truth) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #truth))
_Noreturn void fuzz_fail(const char *file, int line, const char *text);

typedef void fuzz_fn(struct span input);

fuzz_fn fuzz_record, fuzz_json, fuzz_properties, fuzz_template, fuzz_timestamp;
fuzz_fn fuzz_message, fuzz_syslog, fuzz_avro;
fuzz_fn fuzz_segment, fuzz_journal;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The bytes after a one-byte length, or as many as there are. */
struct span fuzz_piece(struct wire *w);

/* A copy with nothing after it, so that a sanitizer sees a step past its end. Free its data. */
struct span fuzz_copy(struct span bytes);

bool fuzz_lies_in(struct span part, struct span whole);

/* Appends a record's body and headers in a form that is equal only for equal records. */
void fuzz_describe(struct record *r, struct buf *out);

/* Requires that a record is written as one line that reads back as the same record. */
void fuzz_require_round_trip(struct record *r);
