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
	uint64_t scalar, first_zero; /* the last block's masks */
	unsigned char in_digits, expecting, in_key;
	size_t depth;
};

struct masks {
	uint64_t string; /* the quotes that open strings */
	uint64_t open, close, comma, colon, space;
	uint64_t scalar;   /* numbers, words, and whatever else is no token */
	uint64_t expected; /* where a value or a key has to start, or a bracket to close at once */
	uint64_t in_object, outermost;
	uint64_t live; /* the bytes up to the last bracket of the value */
	uint64_t wrong;
};

#define RARE(condition) __builtin_expect(!!(condition), 0)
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

/* The bytes that follow those in mask, which becomes the last. */
INLINE uint64_t following(uint64_t mask, uint64_t *last)
{
	uint64_t next = mask << 1 | *last >> 63;

	*last = mask;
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

/*
 * Starts a carry after each of some bytes, which ripples over a gap that holds none of them. It
 * clears the part of the gap that it crosses, and sets the byte where it stops.
 */
INLINE uint64_t ripple(uint64_t some, uint64_t gap, unsigned char *carry)
{
	return sum(some, some | gap, carry);
}

/* Returns the bytes that a backslash escapes, and checks them. */
INLINE uint64_t find_escaped(block b, uint64_t backslash, struct carry *c, struct masks *m)
{
	/* Within a run of backslashes every other one escapes, counted from where the run starts.
	 */
	uint64_t runs = backslash & ~c->escaped;
	uint64_t odd_starts = runs & ~(runs << 1) & ~EVEN_BITS;
	uint64_t even_runs = (runs + odd_starts) & runs;
	uint64_t escaping = runs & ~(even_runs ^ EVEN_BITS);
	uint64_t escaped = escaping << 1 | c->escaped;
	uint64_t u = escaped & equal(b, 'u');
	uint64_t others = escaped & ~(u | backslash | equal(b, '"'));

	c->escaped = escaping >> 63;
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

INLINE void find_tokens(block b, uint64_t quote, uint64_t control, struct carry *c, struct masks *m)
{
	uint64_t in_string = running_xor(quote) ^ c->in_string;
	uint64_t outside = ~(in_string | quote);

	m->space = equal(b, ' ');
	if (RARE(control)) {
		m->space |= equal(b, '\t') | equal(b, '\n') | equal(b, '\r');
		m->wrong |= control & (in_string | ~m->space);
	}
	c->in_string = -(in_string >> 63);
	m->string = quote & in_string;
	m->open = equal(folded(b), '{') & outside;
	m->close = equal(folded(b), '}') & outside;
	m->comma = equal(b, ',') & outside;
	m->colon = equal(b, ':') & outside;
	m->scalar = outside & ~(m->space | m->open | m->close | m->comma | m->colon);
}

/* Pairs the brackets, and marks which bytes lie in an object and which at the first level. */
INLINE bool follow_brackets(const char *p, uint64_t brackets, struct json_scan *scan,
                            struct carry *c, struct masks *m)
{
	char *stack = scan->stack;

	m->in_object = c->in_object;
	m->outermost = c->outermost;
	for (; brackets; brackets &= brackets - 1) {
		uint64_t bit = brackets & -brackets, onward = -bit;
		char bracket = p[__builtin_ctzll(brackets)];

		if (bit & m->open) {
			if (RARE(++c->depth == scan->stack_size)) {
				scan->too_deep = true;
				return false;
			}
			stack[c->depth] = bracket;
		} else if (RARE(stack[c->depth] + ('}' - '{') != bracket)) {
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

INLINE bool closes_nothing(const char *bracket)
{
	while ((unsigned char)*--bracket <= ' ')
		continue;
	return (*bracket | 0x20) == '{';
}

/*
 * Checks what may follow what, and returns the strings that are keys. Two rules are enough. Values
 * and keys start after an opening bracket, a comma or a colon, and only there. In an object, what
 * follows the bracket or a comma is a string, and then comes a colon, which comes nowhere else.
 */
INLINE uint64_t check_order(const char *p, struct carry *c, struct masks *m)
{
	uint64_t separator = m->comma | m->colon;
	uint64_t between = ~(separator | m->open | m->close);
	uint64_t key = ripple((m->open | m->comma) & m->in_object, between, &c->in_key);

	m->expected = ripple(m->open | separator, m->space, &c->expecting) & ~m->space;
	m->wrong |= ((m->string | m->open) & ~m->expected) | (separator & m->expected);
	m->wrong |= (key & (m->open | m->comma)) | (~key & (m->colon | m->scalar));
	for (uint64_t early = m->close & (m->expected | key) & m->live; RARE(early);
	     early &= early - 1)
		m->wrong |= !closes_nothing(p + __builtin_ctzll(early));
	return m->string & ~key;
}

INLINE bool ends_scalar(char byte)
{
	return byte == ',' || (byte | 0x20) == '}' || (unsigned char)byte <= ' ';
}

/* The masks settle plain whole numbers. Any other scalar is read from its first other byte. */
INLINE void check_scalars(block b, const char *p, const char *end, struct carry *c, struct masks *m)
{
	uint64_t digit = within(b, '0', '9');
	uint64_t start = m->expected & m->scalar;
	uint64_t past_digits = sum(start, digit, &c->in_digits);
	uint64_t continued = following(m->scalar, &c->scalar);

	m->wrong |= following(start & equal(b, '0'), &c->first_zero) & digit;
	m->wrong |= m->scalar & ~(continued | start);
	for (uint64_t left = past_digits & ~digit & m->scalar & m->live; RARE(left);
	     left &= left - 1) {
		const char *at = p + __builtin_ctzll(left);

		at = left & -left & start ? json_scalar_end(at, end) : json_fraction_end(at, end);
		m->wrong |= !at || at == end || !ends_scalar(*at);
	}
}

INLINE void match_keys(block b, const char *p, uint64_t keys, struct json_scan *scan)
{
	size_t len = scan->key.len;
	uint64_t likely = equal(b, len ? scan->key.data[0] : '"'), backslash = equal(b, '\\');

	/* With no escape in sight, the closing quote must be in its place, or beyond the block. */
	if (RARE(backslash))
		likely |= backslash;
	else if (len < 64)
		likely &= ~(~equal(b, '"') >> len);
	for (keys &= likely >> 1 | (uint64_t)1 << 63; RARE(keys); keys &= keys - 1) {
		const char *key_end = json_string_match(p + __builtin_ctzll(keys) + 1,
		                                        span_end(scan->text), scan->key);

		if (key_end)
			scan->key_end = key_end;
	}
}

TARGET const char *SCANNER(struct json_scan *scan)
{
	const char *p = scan->text.data, *end = span_end(scan->text);
	struct carry c = { .in_object = -(uint64_t)(*p == '{'),
		           .outermost = UINT64_MAX,
		           .expecting = 1,
		           .depth = 1 };

	/* The first bracket is settled here. */
	scan->stack[1] = *p;
	for (uint64_t unsettled = ~(uint64_t)1;; unsettled = UINT64_MAX, p += 64) {
		block b = end - p >= 64 ? load(p) : load_last(p, (size_t)(end - p));
		uint64_t quote = equal(b, '"'), backslash = equal(b, '\\');
		uint64_t control = within(b, 0, 0x1f);
		struct masks m = { .live = UINT64_MAX };

		if (RARE(backslash | c.escaped | c.hex_owed))
			quote &= ~find_escaped(b, backslash, &c, &m);
		if (quote || control || m.wrong || !c.in_string) {
			find_tokens(b, quote, control, &c, &m);
			if (!follow_brackets(p, (m.open | m.close) & unsettled, scan, &c, &m))
				return NULL;

			uint64_t keys = check_order(p, &c, &m);

			check_scalars(b, p, end, &c, &m);
			if (RARE(m.wrong & m.live))
				return NULL;
			if (scan->key.data)
				match_keys(b, p, keys & m.outermost & m.live, scan);
			if (!c.depth)
				return p + (64 - __builtin_clzll(m.live));
		}
		if (RARE(end - p <= 64))
			return NULL;
	}
}
