/* Needs: libpcre2-8 */
#include "text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/stats.h"

#define STEP_LIMIT 10000000
#define STEPS_PER_BYTE 16
#define STACK_LIMIT (256 * MIB)
#define TICKS_PER_SECOND 4
#define BYTES_PER_TICK MIB

struct code {
	pcre2_code *compiled;
	bool jit, utf;
};

struct regex {
	const char *pattern;
	struct code usual;
	struct code wide; /* for UTF-8 beyond ASCII, if the usual code would treat that otherwise */
	pcre2_match_data *data;
	const PCRE2_SIZE *offsets;

	/* Of the last match. */
	const struct code *code;
	struct span subject;
};

static pcre2_match_context *context;
static pcre2_jit_stack *stack;
static pcre2_code *utf_check;
static pcre2_match_data *utf_check_data;

/*
 * PCRE2 counts steps afresh at each starting position, so its own limit lets a long subject take
 * hours. A timer on this thread's CPU time, which costs nothing while idle, bounds the whole. JIT
 * code holds no lock and allocates nothing, so the handler may jump out of it.
 */
static sigjmp_buf escape;
static volatile sig_atomic_t in_jit, ticks_left;

static void on_tick(int signal)
{
	(void)signal;
	if (in_jit && --ticks_left < 0)
		siglongjmp(escape, 1);
}

static void start_timer(void)
{
	const struct timespec tick = { .tv_nsec = 1000000000 / TICKS_PER_SECOND };
	struct sigaction action = { .sa_handler = on_tick, .sa_flags = SA_RESTART | SA_NODEFER };
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	timer_t timer;

	event._sigev_un._tid = gettid();
	if (sigaction(SIGVTALRM, &action, NULL) < 0 ||
	    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer) < 0 ||
	    timer_settime(timer, 0, &(struct itimerspec){ tick, tick }, NULL) < 0)
		die(STATUS_SYSTEM, "cannot start the timer that limits regexes: %m");
}

static void set_up(void)
{
	PCRE2_SIZE at;
	int error;

	context = pcre2_match_context_create(NULL);
	stack = pcre2_jit_stack_create(32 * KIB, STACK_LIMIT, NULL);
	utf_check = pcre2_compile((PCRE2_SPTR) "", 0, PCRE2_UTF, &error, &at, NULL);
	utf_check_data = pcre2_match_data_create(1, NULL);
	if (!context || !utf_check || !utf_check_data)
		die(STATUS_SYSTEM, "out of memory");
	pcre2_jit_compile(utf_check, PCRE2_JIT_COMPLETE);
	pcre2_jit_stack_assign(context, NULL, stack);
	pcre2_set_heap_limit(context, STACK_LIMIT / KIB);
	start_timer();
}

static bool is_ascii_block(const char *p)
{
	uint64_t words[4];

	memcpy(words, p, sizeof(words));
	return !((words[0] | words[1] | words[2] | words[3]) & UINT64_C(0x8080808080808080));
}

/* From the first byte that is not ASCII to the last. */
static struct span beyond_ascii(struct span s)
{
	while (s.len >= 32 && is_ascii_block(s.data))
		s = span_skip(s, 32);
	while (s.len >= 32 && is_ascii_block(span_end(s) - 32))
		s.len -= 32;
	while (s.len && !(*s.data & 0x80))
		s = span_skip(s, 1);
	while (s.len && !(s.data[s.len - 1] & 0x80))
		s.len--;
	return s;
}

static bool is_wide_utf8(struct span s)
{
	s = beyond_ascii(s);
	return s.len &&
	       pcre2_match(utf_check, (PCRE2_SPTR)s.data, s.len, 0, 0, utf_check_data, NULL) >= 0;
}

/* Whether an ASCII pattern has anything that could match a part of a wider character. */
static bool sees_wide(const char *pattern)
{
	for (const char *p = pattern; *p; p++) {
		if (*p == '\\' && p[1]) {
			if (strchr("BCDHNQRSVWXhovx0123", *++p))
				return true;
		} else if (*p == '.' || (*p == '^' && p > pattern && strchr("[:", p[-1]))) {
			return true;
		}
	}
	return false;
}

static int compile(struct code *code, const char *pattern, uint32_t options, PCRE2_SIZE *at)
{
	int error = 0;

	code->compiled = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, options, &error,
	                               at, NULL);
	if (!code->compiled)
		return error;

	size_t jit_size = 0;

	pcre2_jit_compile(code->compiled, PCRE2_JIT_COMPLETE);
	pcre2_pattern_info(code->compiled, PCRE2_INFO_JITSIZE, &jit_size);
	pcre2_pattern_info(code->compiled, PCRE2_INFO_ALLOPTIONS, &options);
	code->jit = jit_size > 0;
	code->utf = options & PCRE2_UTF;
	return 0;
}

static uint32_t info(const struct regex *re, uint32_t what)
{
	uint32_t value = 0;

	pcre2_pattern_info(re->usual.compiled, what, &value);
	return value;
}

struct regex *regex_compile(const char *pattern, unsigned flags)
{
	struct regex *re = xalloc(sizeof(*re));
	uint32_t options = (flags & REGEX_CASELESS ? PCRE2_CASELESS : 0) |
	                   (flags & REGEX_LITERAL ? PCRE2_LITERAL : 0) |
	                   (flags & REGEX_WHOLE ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
	PCRE2_SIZE at;

	if (!context)
		set_up();

	bool by_characters = is_wide_utf8(span_of(pattern)) || strcasestr(pattern, "\\p") ||
	                     strstr(pattern, "(*UTF)");
	uint32_t any_utf = PCRE2_UTF | PCRE2_MATCH_INVALID_UTF;
	int error = compile(&re->usual, pattern, options | (by_characters ? any_utf : 0), &at);

	if (error == PCRE2_ERROR_CODE_POINT_TOO_BIG)
		error = compile(&re->usual, pattern, options | any_utf, &at);
	if (error) {
		PCRE2_UCHAR cause[200];

		pcre2_get_error_message(error, cause, sizeof(cause));
		die_usage("bad regex '%s' at offset %zu: %s", pattern, at, (char *)cause);
	}
	/* A pattern that is no UTF-8 fails here, and is left to match bytes. */
	if (!re->usual.utf && (sees_wide(pattern) || !info(re, PCRE2_INFO_MINLENGTH)))
		compile(&re->wide, pattern, options | PCRE2_UTF, &at);
	re->pattern = pattern;
	re->data = pcre2_match_data_create_from_pattern(re->usual.compiled, NULL);
	if (!re->data)
		die(STATUS_SYSTEM, "out of memory");
	re->offsets = pcre2_get_ovector_pointer(re->data);
	return re;
}

static enum regex_result over_limit(const struct regex *re)
{
	if (!(*stats_counter("over a regex limit", true))++)
		diag_warn("gave up matching '%s' against %zu bytes: it backtracks too much",
		          re->pattern, re->subject.len);
	return REGEX_LIMIT;
}

static enum regex_result search(struct regex *re, size_t start, uint32_t options)
{
	PCRE2_SPTR subject = (PCRE2_SPTR)re->subject.data;
	int found;

	if (!re->code->jit) {
		found = pcre2_match(re->code->compiled, subject, re->subject.len, start,
		                    options | (re->code == &re->wide ? PCRE2_NO_UTF_CHECK : 0),
		                    re->data, context);
	} else if (sigsetjmp(escape, 0)) {
		found = PCRE2_ERROR_MATCHLIMIT;
	} else {
		in_jit = true;
		found = pcre2_jit_match(re->code->compiled, subject, re->subject.len, start,
		                        options, re->data, context);
	}
	in_jit = false;
	if (found >= 0)
		return REGEX_MATCH;
	return found == PCRE2_ERROR_NOMATCH ? REGEX_NO_MATCH : over_limit(re);
}

enum regex_result regex_match(struct regex *re, struct span subject)
{
	re->subject = subject.data ? subject : SPAN("");
	re->code = re->wide.compiled && is_wide_utf8(re->subject) ? &re->wide : &re->usual;
	ticks_left = (sig_atomic_t)(TICKS_PER_SECOND + subject.len / BYTES_PER_TICK);
	pcre2_set_match_limit(context, (uint32_t)(STEP_LIMIT + STEPS_PER_BYTE * subject.len));
	return search(re, 0, 0);
}

enum regex_result regex_next(struct regex *re)
{
	/* After an empty match, the next must differ from it. */
	return search(re, re->offsets[1],
	              re->offsets[0] == re->offsets[1] ? PCRE2_NOTEMPTY_ATSTART : 0);
}

bool regex_group(const struct regex *re, unsigned group, struct span *text)
{
	const PCRE2_SIZE *pair = re->offsets + 2 * (size_t)group;
	bool set = pair[0] != PCRE2_UNSET;

	*text = set ? (struct span){ re->subject.data + pair[0], pair[1] - pair[0] } : SPAN("");
	return set;
}

unsigned regex_group_count(const struct regex *re)
{
	return info(re, PCRE2_INFO_CAPTURECOUNT);
}

const char *regex_group_name(const struct regex *re, unsigned group)
{
	PCRE2_SPTR entry; /* a big-endian group number, then the name */

	pcre2_pattern_info(re->usual.compiled, PCRE2_INFO_NAMETABLE, (void *)&entry);
	for (uint32_t left = info(re, PCRE2_INFO_NAMECOUNT); left; left--) {
		if (entry[0] * 256U + entry[1] == group)
			return (const char *)entry + 2;
		entry += info(re, PCRE2_INFO_NAMEENTRYSIZE);
	}
	return NULL;
}

unsigned regex_group_named(const struct regex *re, struct span name)
{
	for (unsigned group = 1; group <= regex_group_count(re); group++) {
		const char *own = regex_group_name(re, group);

		if (own && span_equal(span_of(own), name))
			return group;
	}
	return 0;
}

void regex_free(struct regex *re)
{
	if (!re)
		return;
	pcre2_code_free(re->usual.compiled);
	pcre2_code_free(re->wide.compiled);
	pcre2_match_data_free(re->data);
	free(re);
}
