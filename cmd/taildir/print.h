/* Knowing content again, from samples. A sample is the hash of the bytes just before an offset. */
#pragma once

#include "content.h"
#include "flow/mark.h"

#define RUNGS 40
#define PRINT_HEAD ((size_t)4096)

/* A place between two records. Zeroed, it is the start. */
struct place {
	uint64_t offset, sample;
};

/*
 * A hash of the first line, to look logs up by, and a sample at each power of two, or 0 where none
 * was taken. So any leading part of a log can be checked at beyond half its length.
 */
struct print {
	uint64_t key;
	uint32_t rungs[RUNGS];
};

/* Bytes that were read at offset, and the LOOK_BACK bytes before them. */
struct view {
	uint64_t offset;
	struct span before, bytes;
};

enum likeness {
	UNLIKE,
	SHORTER, /* it ends before the place, and agrees as far as can be told */
	HOLDS,
};

/* The place that lies len bytes into the view. */
struct place place_in(const struct view *v, size_t len);

/* Reads the place at offset. False if the content ends before it. */
bool place_at(struct content *c, uint64_t offset, struct place *place);

enum likeness place_check(struct content *c, struct place place);

struct token place_token(struct place place);
bool place_of_token(const struct token *token, struct place *place);

/* Takes the samples that lie in the view. */
void print_learn(struct print *p, const struct view *v);

/* Starts p from the first PRINT_HEAD bytes. False if the key may change as the first line grows. */
bool print_take(struct print *p, struct content *c);

/* Whether no rung that both have differs. */
bool print_agrees(const struct print *a, const struct print *b);

/* How long the content is known to be, from its highest rung. */
uint64_t print_reach(const struct print *p);

enum likeness print_check(const struct print *p, struct place place, struct content *c);
