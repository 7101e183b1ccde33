#include "census.h"

/* Short enough for a byte to hold its count, and fixed, so that the compiler uses vectors. */
#define LANES 32
#define BLOCK ((size_t)LANES * 64)

static inline __attribute__((always_inline)) struct census count(struct span bytes)
{
	struct census c = { 0 };

	for (; bytes.len > BLOCK; bytes = span_skip(bytes, BLOCK)) {
		unsigned char newlines[LANES] = { 0 }, pairs[LANES] = { 0 }, any = 0;

		for (const char *p = bytes.data; p < bytes.data + BLOCK; p += LANES) {
			for (size_t i = 0; i < LANES; i++) {
				newlines[i] += p[i] == '\n';
				pairs[i] += ((p[i] ^ '@') | (p[i + 1] ^ '@')) == 0;
			}
		}
		for (size_t i = 0; i < LANES; i++) {
			c.newlines += newlines[i];
			any |= pairs[i];
		}
		c.has_pair |= any != 0;
	}
	c.newlines += span_count(bytes, '\n');
	c.has_pair |= memmem(bytes.data, bytes.len, "@@", 2) != NULL;
	return c;
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static struct census count_with_avx2(struct span bytes)
{
	return count(bytes);
}
#endif

struct census census_of(struct span bytes)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx2"))
		return count_with_avx2(bytes);
#endif
	return count(bytes);
}
