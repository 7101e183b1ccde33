#include "print.h"

#include "base/hash.h"
#include "base/wire.h"

static struct buf scratch;

static uint64_t rung_offset(int rung)
{
	return (uint64_t)4 << rung;
}

static uint32_t rung_of(struct place place)
{
	return (uint32_t)place.sample | 1;
}

struct place place_in(const struct view *v, size_t len)
{
	char joined[LOOK_BACK];
	size_t late = len < LOOK_BACK ? len : LOOK_BACK;
	size_t early = v->before.len < LOOK_BACK - late ? v->before.len : LOOK_BACK - late;

	if (early)
		memcpy(joined, span_end(v->before) - early, early);
	if (late)
		memcpy(joined + early, v->bytes.data + len - late, late);
	return (struct place){ v->offset + len,
		               early + late ? hash_of((struct span){ joined, early + late }, 0)
		                            : 0 };
}

bool place_at(struct content *c, uint64_t offset, struct place *place)
{
	size_t len = offset < LOOK_BACK ? offset : LOOK_BACK;

	scratch.len = 0;
	struct view v = { offset, content_read(c, &scratch, len, offset - len), SPAN("") };

	*place = place_in(&v, 0);
	return v.before.len == len;
}

enum likeness place_check(struct content *c, struct place place)
{
	struct place found;

	if (!place_at(c, place.offset, &found))
		return SHORTER;
	return found.sample == place.sample ? HOLDS : UNLIKE;
}

struct token place_token(struct place place)
{
	scratch.len = 0;
	wire_add(&scratch, place.offset, 8);
	wire_add(&scratch, place.sample, 8);
	return token_of(buf_span(&scratch));
}

bool place_of_token(const struct token *token, struct place *place)
{
	struct wire w = { token_span(token), false };

	place->offset = wire_get(&w, 8);
	place->sample = wire_get(&w, 8);
	return !w.failed && !w.rest.len && place->offset < INT64_MAX / 2;
}

void print_learn(struct print *p, const struct view *v)
{
	for (int i = 0; i < RUNGS && rung_offset(i) <= v->offset + v->bytes.len; i++)
		if (rung_offset(i) > v->offset)
			p->rungs[i] = rung_of(place_in(v, rung_offset(i) - v->offset));
}

bool print_take(struct print *p, struct content *c)
{
	scratch.len = 0;
	struct view v = { 0, SPAN(""), content_read(c, &scratch, PRINT_HEAD, 0) };
	struct span first = { v.bytes.data, v.bytes.len < LOOK_BACK ? v.bytes.len : LOOK_BACK };
	const char *newline = memchr(first.data, '\n', first.len);

	*p = (struct print){ .key = hash_of(newline ? span_between(first.data, newline) : first,
		                            0) };
	print_learn(p, &v);
	return newline || first.len == LOOK_BACK;
}

bool print_agrees(const struct print *a, const struct print *b)
{
	for (int i = 0; i < RUNGS && a->rungs[i] && b->rungs[i]; i++)
		if (a->rungs[i] != b->rungs[i])
			return false;
	return true;
}

uint64_t print_reach(const struct print *p)
{
	for (int i = RUNGS; i--;)
		if (p->rungs[i])
			return rung_offset(i);
	return 0;
}

/* The offsets are visited in rising order, so an archive is unpacked once. */
enum likeness print_check(const struct print *p, struct place place, struct content *c)
{
	struct place found;

	for (int i = 0; i < RUNGS && rung_offset(i) <= place.offset; i++) {
		if (!p->rungs[i])
			continue;
		if (!place_at(c, rung_offset(i), &found))
			return SHORTER;
		if (rung_of(found) != p->rungs[i])
			return UNLIKE;
	}
	return place_check(c, place);
}
