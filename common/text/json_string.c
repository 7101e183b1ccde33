/* JSON strings, to bytes and from bytes. */
#include "text/json_scan.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define REPLACEMENT 0xfffd

/* The code unit of a \uXXXX at the start of s, or -1. */
static int code_unit(struct span s)
{
	int unit = 0;

	if (s.len < 6 || s.data[0] != '\\' || s.data[1] != 'u')
		return -1;
	for (int i = 2; i < 6; i++) {
		int digit = s.data[i] - '0', letter = (s.data[i] | 0x20) - 'a';

		if (digit >= 0 && digit <= 9)
			unit = unit << 4 | digit;
		else if (letter >= 0 && letter < 6)
			unit = unit << 4 | (letter + 10);
		else
			return -1;
	}
	return unit;
}

size_t json_encode_utf8(int point, char bytes[4])
{
	static const unsigned char lead[] = { 0, 0, 0xc0, 0xe0, 0xf0 };
	size_t len = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;

	for (size_t i = len - 1; i; i--, point >>= 6)
		bytes[i] = (char)(0x80 | (point & 0x3f));
	bytes[0] = (char)(lead[len] | point);
	return len;
}

static const char escape_letters[] = "\"\\bfnrt/", escape_bytes[] = "\"\\\b\f\n\r\t/";

size_t json_unescape(struct span *rest, char bytes[4])
{
	int point = code_unit(*rest);

	if (point < 0) {
		const char *letter = NULL;

		if (rest->len >= 2)
			letter = memchr(escape_letters, rest->data[1], sizeof(escape_letters) - 1);
		if (!letter)
			return 0;
		bytes[0] = escape_bytes[letter - escape_letters];
		*rest = span_skip(*rest, 2);
		return 1;
	}
	*rest = span_skip(*rest, 6);
	if (point >= 0xd800 && point < 0xe000) {
		int low = code_unit(*rest);

		if (point >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
			return json_encode_utf8(REPLACEMENT, bytes);
		point = 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
		*rest = span_skip(*rest, 6);
	}
	return json_encode_utf8(point, bytes);
}

bool json_string_is(struct span value, struct span bytes)
{
	return json_type(value) == JSON_STRING &&
	       json_string_match(value.data + 1, span_end(value), bytes);
}

#ifdef __x86_64__
/* For each set of 8 bytes' backslashes, the shuffle that leaves them out. */
static uint64_t shuffles[256];

__attribute__((constructor)) static void make_shuffles(void)
{
	for (unsigned backslashes = 0; backslashes < COUNT_OF(shuffles); backslashes++)
		for (unsigned byte = 8; byte--;)
			if (!(backslashes >> byte & 1))
				shuffles[backslashes] = shuffles[backslashes] << 8 | byte;
}

__attribute__((target("ssse3,popcnt"))) static char *shuffle_quotes(struct span *rest, char *out)
{
	const char *p = rest->data;

	for (; span_end(*rest) - p > 16; p += 16) {
		__m128i bytes = _mm_loadu_si128((const __m128i *)p);
		__m128i next = _mm_loadu_si128((const __m128i *)(p + 1));
		unsigned backslashes =
			_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8('\\')));

		if (backslashes & ~_mm_movemask_epi8(_mm_cmpeq_epi8(next, _mm_set1_epi8('"'))))
			break;
		for (int half = 0; half < 2;
		     half++, backslashes >>= 8, bytes = _mm_srli_si128(bytes, 8)) {
			__m128i shuffle =
				_mm_loadl_epi64((const __m128i *)&shuffles[backslashes & 0xff]);

			_mm_storel_epi64((__m128i *)out, _mm_shuffle_epi8(bytes, shuffle));
			out += 8 - __builtin_popcount(backslashes & 0xff);
		}
	}
	*rest = span_between(p, span_end(*rest));
	return out;
}
#endif

/* JSON inside a string is dense with escaped quotes. Copies what it quickly can of such a stretch.
 */
static char *unescape_quotes(struct span *rest, char *out)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("sse4.2"))
		return shuffle_quotes(rest, out);
#endif
	(void)rest;
	return out;
}

struct span json_text(struct span value, struct buf *scratch)
{
	if (json_type(value) != JSON_STRING)
		return value;

	struct span rest = { value.data + 1, value.len - 2 };

	if (!memchr(rest.data, '\\', rest.len))
		return rest;
	scratch->len = 0;

	char *out = buf_room(scratch, rest.len); /* no escape is shorter than its meaning */

	while (rest.len) {
		out = unescape_quotes(&rest, out);
		for (; rest.len && *rest.data != '\\'; rest = span_skip(rest, 1))
			*out++ = *rest.data;
		if (rest.len)
			out += json_unescape(&rest, out);
	}
	scratch->len = (size_t)(out - scratch->data);
	return buf_span(scratch);
}

/* The length of the well-formed sequence of two to four bytes at the start of s, or 0. */
static size_t sequence_length(struct span s)
{
	const unsigned char *p = (const unsigned char *)s.data;
	size_t len = p[0] < 0xe0 ? 2 : p[0] < 0xf0 ? 3 : 4;

	if (p[0] < 0xc2 || p[0] > 0xf4 || s.len < len)
		return 0;
	for (size_t i = 1; i < len; i++)
		if ((p[i] & 0xc0) != 0x80)
			return 0;
	/* Overlong forms, surrogates, and what lies beyond U+10FFFF. */
	if ((p[0] == 0xe0 && p[1] < 0xa0) || (p[0] == 0xf0 && p[1] < 0x90) ||
	    (p[0] == 0xed && p[1] >= 0xa0) || (p[0] == 0xf4 && p[1] >= 0x90))
		return 0;
	return len;
}

size_t json_utf8_prefix(struct span bytes)
{
	size_t at = 0;

	while (at < bytes.len) {
		uint64_t word = UINT64_MAX;
		size_t len = 1;

		if (bytes.len - at >= sizeof(word))
			memcpy(&word, bytes.data + at, sizeof(word));
		if (!(word & 0x8080808080808080u))
			len = sizeof(word);
		else if (bytes.data[at] & 0x80 && !(len = sequence_length(span_skip(bytes, at))))
			break;
		at += len;
	}
	return at;
}

void json_add_escaped(struct buf *out, struct span bytes)
{
	size_t start = 0;

	for (size_t at = 0; at < bytes.len; at++) {
		unsigned char byte = bytes.data[at];

		if (byte >= ' ' && byte != '"' && byte != '\\' && byte != 0x7f)
			continue;

		const char *known = memchr(escape_bytes, byte, sizeof(escape_bytes) - 1);

		buf_add(out, bytes.data + start, at - start);
		start = at + 1;
		if (known)
			buf_add(out, (char[]){ '\\', escape_letters[known - escape_bytes] }, 2);
		else
			buf_printf(out, "\\u%04x", byte);
	}
	if (start < bytes.len)
		buf_add_span(out, span_skip(bytes, start));
}

bool json_add_string(struct buf *out, struct span bytes)
{
	bool faithful = true;

	buf_add_byte(out, '"');
	while (bytes.len) {
		size_t good = json_utf8_prefix(bytes);

		json_add_escaped(out, (struct span){ bytes.data, good });
		if (good == bytes.len)
			break;
		out->len += json_encode_utf8(REPLACEMENT, buf_room(out, 4));
		bytes = span_skip(bytes, good + 1);
		faithful = false;
	}
	buf_add_byte(out, '"');
	return faithful;
}
