/*
 * The JSON scanner for any CPU: the compiler turns its vectors into SSE2, NEON or plain code.
 * json_blocks.h says what these functions do.
 */
#include "text/json_scan.h"

#define SCANNER json_scan_portable
#define TARGET
#define INLINE static inline __attribute__((always_inline))

typedef unsigned char quarter __attribute__((vector_size(16)));
typedef uint64_t words __attribute__((vector_size(16)));

typedef struct {
	quarter a, b, c, d;
} block;

/* One bit for each byte of a comparison. The product sums eight bytes into the highest. */
INLINE uint64_t bits_of(words truths)
{
	const quarter weights = { 1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128 };
	words bits = truths & (words)weights;

	return bits[0] * 0x0101010101010101u >> 56 | (bits[1] * 0x0101010101010101u >> 56) << 8;
}

INLINE block load(const char *p)
{
	block b;

	memcpy(&b, p, sizeof(b));
	return b;
}

INLINE uint64_t within(block b, unsigned char low, unsigned char high)
{
	unsigned char width = high - low;

	return bits_of((words)(b.a - low <= width)) | bits_of((words)(b.b - low <= width)) << 16 |
	       bits_of((words)(b.c - low <= width)) << 32 |
	       bits_of((words)(b.d - low <= width)) << 48;
}

INLINE uint64_t equal(block b, unsigned char byte)
{
	return within(b, byte, byte);
}

INLINE block folded(block b)
{
	return (block){ b.a | 0x20, b.b | 0x20, b.c | 0x20, b.d | 0x20 };
}

#define JSON_COPY_LAST
#include "text/json_blocks.h"
