/*
 * The scanner itself. It takes 64 bytes at a time, turns each kind of byte into a 64-bit mask, and
 * checks the grammar on the masks by arithmetic, so that most tokens cost nothing. Only brackets,
 * fractions, words and likely keys are visited one by one.
 *
 * A file that includes this first defines, for one kind of CPU:
 *
 *	INLINE, TARGET		attributes for the helpers and for the scanner
 *	SCANNER			the scanner's name
 *	block			64 bytes
 *	load(p)			reads them
 *	load_last(p, n)		reads n and pads with spaces; or JSON_COPY_LAST, to do so by copying
 *	equal(b, c)		the mask of the bytes that are c
 *	within(b, low, high)	the same for a range
 *	folded(b)		each byte with 0x20 set, which makes [ ] into { }
 *	JSON_X86		if it is x86-64 with carry-less multiplication
 */
#include "text/json_scan.h"

/* What a block leaves to the next. */
struct carry {
	uint64_t in_string, in_object, outermost; /* all ones or all zeros */
	uint64_t escaped, hex_owed;
	uint64_t scalar, first_zero;
	unsigned char in_digits, after_open, before_key, after_key, after_value;
	size_t depth;
};

struct masks {
	uint64_t string; /* the quotes that open strings */
	uint64_t open, close, comma, colon;
	uint64_t scalar, scalar_start; /* numbers, words, and whatever else is no token */
	uint64_t in_object, outermost;
	uint64_t live; /* the bytes up to the last bracket of the value */
	uint64_t wrong;
};

#define EVEN_BITS 0x5555555555555555u

#ifdef JSON_COPY_LAST
INLINE block load_last(const char *p, size_t count)
{
	char padded[64];

	memset(padded, ' ', sizeof(padded));
	memcpy(padded, p, count);
	return load(padded);
}
#endif

/* XORs each bit with all those below it, which turns quotes into the strings between them. */
INLINE uint64_t running_xor(uint64_t mask)
{
#ifdef JSON_X86
	return _mm_cvtsi128_si64(
		_mm_clmulepi64_si128(_mm_cvtsi64_si128(mask), _mm_set1_epi8(-1), 0));
#else
	for (int shift = 1; shift < 64; shift *= 2)
		mask ^= mask << shift;
	return mask;
#endif
}

/* The bytes that follow those in mask. */
INLINE uint64_t following(uint64_t mask, uint64_t *carry)
{
	uint64_t next = mask << 1 | *carry;

	*carry = mask >> 63;
	return next;
}

/* An addition that runs on from block to block. */
INLINE uint64_t sum(uint64_t a, uint64_t b, unsigned char *carry)
{
	unsigned long long total;

#ifdef JSON_X86
	*carry = _addcarry_u64(*carry, a, b, &total);
#else
	bool first = __builtin_add_overflow(a, b, &total);

	*carry = first | __builtin_add_overflow(total, *carry, &total);
#endif
	return total;
}

/* The token that comes after each of some: a carry starts at each, and ripples over the gap. */
INLINE uint64_t next_token(uint64_t some, uint64_t tokens, unsigned char *carry)
{
	return sum(some, some | ~tokens, carry) & tokens;
}

/* Returns the bytes that a backslash escapes, and checks them. */
INLINE uint64_t find_escaped(block b, uint64_t backslash, struct carry *c, struct masks *m)
{
	/* Within a run of backslashes every other one escapes, counted from where the run starts.
	 */
	uint64_t runs = backslash & ~c->escaped;
	uint64_t odd_starts = runs & ~(runs << 1) & ~EVEN_BITS;
	uint64_t even_runs = (runs + odd_starts) & runs;
	uint64_t escaped = following(runs & ~(even_runs ^ EVEN_BITS), &c->escaped);
	uint64_t u = escaped & equal(b, 'u');
	uint64_t others = escaped & ~(u | backslash | equal(b, '"'));

	if (others)
		m->wrong |= others & ~(equal(b, '/') | equal(b, 'b') | equal(b, 'f') |
		                       equal(b, 'n') | equal(b, 'r') | equal(b, 't'));
	if (u | c->hex_owed) {
		uint64_t owed = u << 1 | u << 2 | u << 3 | u << 4 | c->hex_owed;

		c->hex_owed = u >> 63 | u >> 62 | u >> 61 | u >> 60;
		m->wrong |= owed & ~(within(b, '0', '9') | within(folded(b), 'a', 'f'));
	}
	return escaped;
}

/* Pairs the brackets, and marks which bytes lie in an object and which at the first level. */
INLINE bool follow_brackets(const char *p, struct json_scan *scan, struct carry *c, struct masks *m)
{
	char *stack = scan->stack;

	m->in_object = c->in_object;
	m->outermost = c->outermost;
	for (uint64_t left = m->open | m->close; left; left &= left - 1) {
		uint64_t bit = left & -left, onward = -bit;
		char bracket = p[__builtin_ctzll(left)];

		if (bit & m->open) {
			if (++c->depth == scan->stack_size) {
				scan->too_deep = true;
				return false;
			}
			stack[c->depth] = bracket;
		} else if (stack[c->depth] + ('}' - '{') != bracket) {
			return false;
		} else if (!--c->depth) {
			m->live = bit | (bit - 1);
			break;
		}
		c->in_object = -(uint64_t)(stack[c->depth] == '{');
		c->outermost = -(uint64_t)(c->depth == 1);
		m->in_object = (m->in_object & ~onward) | (c->in_object & onward);
		m->outermost = (m->outermost & ~onward) | (c->outermost & onward);
	}
	return true;
}

/* Checks what may follow what, and returns the strings that are keys. */
INLINE uint64_t check_order(struct carry *c, struct masks *m)
{
	uint64_t tokens = m->string | m->scalar_start | m->open | m->close | m->comma | m->colon;
	uint64_t before_key =
		next_token((m->open | m->comma) & m->in_object, tokens, &c->before_key);
	uint64_t keys = before_key & m->string;
	uint64_t values = (m->string & ~keys) | m->scalar_start | m->close;
	uint64_t after_value = next_token(values, tokens, &c->after_value);
	uint64_t after_open = next_token(m->open, tokens, &c->after_open);

	m->wrong |= before_key & ~(m->string | m->close);
	m->wrong |= next_token(keys, tokens, &c->after_key) ^ m->colon;
	m->wrong |= after_value ^ (m->comma | (m->close & ~after_open));
	return keys;
}

INLINE bool ends_scalar(char byte)
{
	return byte == ',' || (byte | 0x20) == '}' || (unsigned char)byte <= ' ';
}

/* The masks settle plain whole numbers. Any other scalar is read from its first other byte. */
INLINE bool check_scalars(block b, const char *p, const char *end, struct carry *c, struct masks *m)
{
	uint64_t digit = within(b, '0', '9');
	uint64_t left = sum(m->scalar_start, digit, &c->in_digits) & ~digit & m->scalar & m->live;

	m->wrong |= following(m->scalar_start & equal(b, '0'), &c->first_zero) & digit;
	for (; left; left &= left - 1) {
		const char *at = p + __builtin_ctzll(left);

		at = left & -left & m->scalar_start ? json_scalar_end(at, end)
		                                    : json_fraction_end(at, end);
		if (!at || at == end || !ends_scalar(*at))
			return false;
	}
	return true;
}

INLINE void match_keys(block b, const char *p, uint64_t keys, struct json_scan *scan)
{
	size_t len = scan->key.len;
	uint64_t likely = equal(b, len ? scan->key.data[0] : '"'), backslash = equal(b, '\\');

	/* With no escape in sight, the closing quote must be in its place, or beyond the block. */
	if (backslash)
		likely |= backslash;
	else if (len < 64)
		likely &= ~(~equal(b, '"') >> len);
	for (keys &= likely >> 1 | (uint64_t)1 << 63; keys; keys &= keys - 1) {
		const char *key_end = json_string_match(p + __builtin_ctzll(keys) + 1,
		                                        span_end(scan->text), scan->key);

		if (key_end)
			scan->key_end = key_end;
	}
}

INLINE void find_tokens(block b, uint64_t quote, uint64_t control, struct carry *c, struct masks *m)
{
	uint64_t in_string = running_xor(quote) ^ c->in_string;
	uint64_t outside = ~(in_string | quote);
	uint64_t space = equal(b, ' ');

	if (control) {
		space |= equal(b, '\t') | equal(b, '\n') | equal(b, '\r');
		m->wrong |= control & (in_string | ~space);
	}
	c->in_string = -(in_string >> 63);
	m->string = quote & in_string;
	m->open = equal(folded(b), '{') & outside;
	m->close = equal(folded(b), '}') & outside;
	m->comma = equal(b, ',') & outside;
	m->colon = equal(b, ':') & outside;
	m->scalar = outside & ~(space | m->open | m->close | m->comma | m->colon);
	m->scalar_start = m->scalar & ~following(m->scalar, &c->scalar);
}

TARGET const char *SCANNER(struct json_scan *scan)
{
	const char *end = span_end(scan->text);
	struct carry c = { 0 };

	for (size_t at = 0; at < scan->text.len; at += 64) {
		const char *p = scan->text.data + at;
		block b = end - p >= 64 ? load(p) : load_last(p, (size_t)(end - p));
		uint64_t quote = equal(b, '"'), backslash = equal(b, '\\');
		uint64_t control = within(b, 0, 0x1f);
		struct masks m = { .live = UINT64_MAX };

		if (backslash | c.escaped | c.hex_owed)
			quote &= ~find_escaped(b, backslash, &c, &m);
		if (c.in_string && !(quote | control | m.wrong))
			continue;
		find_tokens(b, quote, control, &c, &m);
		if (!follow_brackets(p, scan, &c, &m))
			return NULL;

		uint64_t keys = check_order(&c, &m);

		if (!check_scalars(b, p, end, &c, &m) || m.wrong & m.live)
			return NULL;
		if (scan->key.data)
			match_keys(b, p, keys & m.outermost & m.live, scan);
		if (!c.depth)
			return p + (64 - __builtin_clzll(m.live));
	}
	return NULL;
}
