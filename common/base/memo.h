/*
 * Recent answers to a question that records ask again and again. It takes a fixed space, and any
 * answer may be forgotten; a key and an answer that are too long together always are.
 */
#pragma once

#define XXH_INLINE_ALL /* for a short key, a call would cost as much as the hash */
#include <xxhash.h>

#include "base/buf.h"

#define MEMO_SLOTS 2048

struct memo_slot {
	unsigned char key_len, answer_len;
	char bytes[126]; /* one after the other */
};

/* A zeroed memo is empty. */
struct memo {
	struct memo_slot slots[MEMO_SLOTS];
};

static inline struct memo_slot *memo_slot(struct memo *m, struct span key)
{
	bool fits = key.len < sizeof(m->slots->bytes);

	return &m->slots[fits ? XXH3_64bits(key.data, key.len) % MEMO_SLOTS : 0];
}

/* Empty if the answer is not there. */
static inline struct span memo_get(const struct memo_slot *slot, struct span key)
{
	bool known = span_equal(key, (struct span){ slot->bytes, slot->key_len });

	return (struct span){ slot->bytes + slot->key_len, known ? slot->answer_len : 0 };
}

static inline void memo_put(struct memo_slot *slot, struct span key, struct span answer)
{
	if (key.len + answer.len > sizeof(slot->bytes))
		return;
	slot->key_len = (unsigned char)key.len;
	slot->answer_len = (unsigned char)answer.len;
	memcpy(slot->bytes, key.data, key.len);
	memcpy(slot->bytes + key.len, answer.data, answer.len);
}
