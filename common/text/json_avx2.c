/* The JSON scanner for x86-64 with AVX2. json_blocks.h says what these functions do. */
#include "text/json_scan.h"

#ifdef __x86_64__
#include <immintrin.h>

#define SCANNER json_scan_avx2
#define TARGET __attribute__((target("avx2,bmi,bmi2,pclmul")))
#define INLINE static inline __attribute__((always_inline)) TARGET

typedef unsigned char half __attribute__((vector_size(32)));

typedef struct {
	half low, high;
} block;

INLINE uint64_t mask_of(__m256i low, __m256i high)
{
	return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

INLINE block load(const char *p)
{
	return (block){ (half)_mm256_loadu_si256((const __m256i *)p),
		        (half)_mm256_loadu_si256((const __m256i *)(p + 32)) };
}

INLINE uint64_t equal(block b, unsigned char byte)
{
	return mask_of((__m256i)(b.low == byte), (__m256i)(b.high == byte));
}

INLINE uint64_t within(block b, unsigned char low, unsigned char high)
{
	unsigned char width = high - low;

	return mask_of((__m256i)(b.low - low <= width), (__m256i)(b.high - low <= width));
}

INLINE block folded(block b)
{
	return (block){ b.low | 0x20, b.high | 0x20 };
}

#define JSON_X86
#define JSON_COPY_LAST
#include "text/json_blocks.h"
#endif
