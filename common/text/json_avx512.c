/* The JSON scanner for x86-64 with AVX-512. json_blocks.h says what these functions do. */
#include "text/json_scan.h"

#ifdef __x86_64__
#include <immintrin.h>

#define SCANNER json_scan_avx512
#define TARGET __attribute__((target("avx512bw,bmi,bmi2,pclmul")))
#define INLINE static inline __attribute__((always_inline)) TARGET

typedef __m512i block;

INLINE block load(const char *p)
{
	return _mm512_loadu_si512(p);
}

INLINE block load_last(const char *p, size_t count)
{
	return _mm512_mask_loadu_epi8(_mm512_set1_epi8(' '), _bzhi_u64(UINT64_MAX, count), p);
}

INLINE uint64_t equal(block b, char byte)
{
	return _mm512_cmpeq_epi8_mask(b, _mm512_set1_epi8(byte));
}

INLINE uint64_t within(block b, char low, char high)
{
	return _mm512_cmple_epu8_mask(_mm512_sub_epi8(b, _mm512_set1_epi8(low)),
	                              _mm512_set1_epi8(high - low));
}

INLINE block folded(block b)
{
	return _mm512_or_si512(b, _mm512_set1_epi8(0x20));
}

#define JSON_X86
#include "text/json_blocks.h"
#endif
