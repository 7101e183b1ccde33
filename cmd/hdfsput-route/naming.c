#include "naming.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "settings.h"
#include "text/template.h"

/* A name may have 255 bytes, and a temporary one holds the prefix, three affixes and numbers. */
#define FOLDER_MAX 255
#define PREFIX_MAX 110
#define AFFIX_MAX 32
#define DIGEST_LEN 33

static struct place *place;
static struct buf base; /* with no slash at its end */
static struct template *template, *folders;
static char *suffix;
static uint32_t run;
static bool is_plain[256];

/*
 * The length of the letter that starts s, if it is kept as it is. HDFS composes Unicode, which
 * leaves these letters alone as long as everything that could combine with them is encoded.
 */
static size_t kept_letter(struct span s)
{
	static const struct {
		unsigned first, last;
	} kept[] = {
		{ 0x00c0, 0x017f }, /* Latin */
		{ 0x0391, 0x03ce }, /* Greek */
		{ 0x0400, 0x045f }, /* Cyrillic */
		{ 0x3041, 0x3096 }, /* hiragana */
		{ 0x30a1, 0x30fc }, /* katakana */
		{ 0x3400, 0x9fff }, /* Han */
		{ 0xac00, 0xd7a3 }, /* Hangul */
	};
	const unsigned char *p = (const unsigned char *)s.data;
	size_t len = (*p & 0xe0) == 0xc0 ? 2 : (*p & 0xf0) == 0xe0 ? 3 : 0;
	unsigned code = *p & 0x1f;

	if (!len || len > s.len)
		return 0;
	for (size_t i = 1; i < len; i++) {
		if ((p[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (p[i] & 0x3f);
	}
	for (size_t i = 0; i < COUNT_OF(kept); i++)
		if (code >= kept[i].first && code <= kept[i].last)
			return (code < 0x800) == (len == 2) ? len : 0;
	return 0;
}

/* Cuts what follows start to limit bytes, ending it with a digest of the whole. */
static void shorten(struct buf *out, size_t start, size_t limit, struct span whole)
{
	uint64_t high = hash_of(whole, 1);
	uint64_t low = hash_of(whole, 2);

	out->len = start + limit - DIGEST_LEN;
	while (out->len > start + 2 &&
	       ((out->data[out->len] & 0xc0) == 0x80 || memchr(out->data + out->len - 2, '%', 2)))
		out->len--;
	buf_printf(out, "~%016" PRIx64 "%016" PRIx64, high, low);
}

static void quote(struct buf *out, struct span value)
{
	size_t start = out->len;
	bool starts_name = !start || out->data[start - 1] == '/';
	bool hides = *value.data == '.' || (*value.data == '_' && starts_name);
	char *to = buf_room(out, FOLDER_MAX + 3);
	const char *limit = to + FOLDER_MAX;

	for (size_t i = 0; i < value.len && to <= limit; hides = false) {
		unsigned char byte = (unsigned char)value.data[i];
		size_t letter;

		if (is_plain[byte] && !hides) {
			*to++ = value.data[i++];
		} else if ((letter = kept_letter(span_skip(value, i)))) {
			to = mempcpy(to, value.data + i, letter);
			i += letter;
		} else {
			*to++ = '%';
			*to++ = "0123456789ABCDEF"[byte >> 4];
			*to++ = "0123456789ABCDEF"[byte & 15];
			i++;
		}
	}
	out->len = (size_t)(to - out->data);
	if (to > limit)
		shorten(out, start, FOLDER_MAX, value);
}

static void add_name(struct buf *path, struct span name, size_t limit)
{
	buf_add_byte(path, '/');
	buf_add_span(path, name);
	if (name.len > limit)
		shorten(path, path->len - name.len, limit, name);
}

static void add_folders(struct buf *path, struct span names)
{
	for (struct span name; span_split(&names, '/', &name);)
		if (name.len && !span_equal(name, SPAN(".")))
			add_name(path, name, FOLDER_MAX);
}

static void check_affix(const char *option, const char *text)
{
	if (strlen(text) > AFFIX_MAX || strpbrk(text, "/:%"))
		die_usage("%s takes up to %d bytes, with no '/', ':' or '%%'", option, AFFIX_MAX);
}

/* The cluster would refuse such a path for ever. */
static void check_for_hdfs(void)
{
	struct record rec = { 0 };
	struct buf route = { 0 };

	record_init(&rec, SPAN(""));
	naming_route(&rec, 0, &route);

	char *path = xprintf("%s/%s", buf_text(&base), buf_text(&route));

	if (strchr(path, ':') || strstr(path, "/../"))
		die_usage("HDFS allows neither ':' nor '..' in a path such as '%s'", path);
	free(path);
	buf_free(&route);
	record_free(&rec);
}

void naming_init(void)
{
	const char *path;
	char *address = store_split(settings.dest, &path);
	const char *varying = path + strcspn(path, "%");

	for (size_t byte = 0; byte < COUNT_OF(is_plain); byte++)
		is_plain[byte] = record_is_name_byte((unsigned char)byte) || byte == '=';
	while (*varying && varying > path && varying[-1] != '/')
		varying--;
	if (!address && *path != '/') {
		char *here = getcwd(NULL, 0);

		if (!here)
			die(STATUS_IO, "cannot find the current directory: %m");
		add_folders(&base, span_of(here));
		free(here);
	}
	add_folders(&base, span_between(path, varying));
	buf_text(&base);

	/* Each alone first, so that a mistake is blamed on the right one. */
	folders = template_compile(varying, "DEST", quote, settings.round);
	if (settings.marker && !template_uses_time(folders))
		die_usage("--marker and --writers need a time escape in DEST");
	template_free(template_compile(settings.prefix, "--prefix", NULL, 0));

	char *text = xprintf("%s/%s", varying, settings.prefix);

	template = template_compile(text, "DEST", quote, settings.round);
	free(text);

	check_affix("--suffix", settings.suffix);
	check_affix("--in-use-prefix", settings.in_use_prefix);
	check_affix("--in-use-suffix", settings.in_use_suffix);
	if (address)
		check_for_hdfs();

	const char *needed = encoder_suffix(settings.encoding);
	const char *given = strrchr(settings.suffix, '.');

	suffix = xprintf("%s%s", settings.suffix, given && !strcmp(given, needed) ? "" : needed);
	place = place_of(span_of(address ? address : ""));
	run = (uint32_t)random_id();
	free(address);
}

void naming_free(void)
{
	template_free(template);
	template_free(folders);
	buf_free(&base);
	free(suffix);
}

bool naming_uses_time(void)
{
	return template_uses_time(template);
}

int64_t naming_moment(int64_t wall)
{
	return template_moment(template, wall);
}

bool naming_route(struct record *rec, int64_t wall, struct buf *route)
{
	route->len = 0;
	return template_expand(template, rec, wall, route);
}

struct place *naming_base(const char **path)
{
	*path = base.data;
	return place;
}

int64_t naming_bucket_end(struct record *rec, int64_t wall)
{
	struct buf here = { 0 };
	struct buf there = { 0 };
	int64_t same = wall / SECOND * SECOND;
	int64_t step = SECOND;

	/* Steps grow until one reaches another folder, and then shrink towards the boundary. */
	template_expand(folders, rec, same, &here);
	for (bool growing = true; step >= SECOND && same - wall < 400 * DAY;) {
		there.len = 0;
		template_expand(folders, rec, same + step, &there);
		if (span_equal(buf_span(&here), buf_span(&there)))
			same += step;
		else
			growing = false;
		step = growing ? step * 2 : step / 2;
	}
	buf_free(&here);
	buf_free(&there);
	return same + SECOND;
}

void naming_assign(struct piece *p, struct span route)
{
	const char *prefix = (const char *)memrchr(route.data, '/', route.len) + 1;
	struct buf path = { 0 };

	buf_add_span(&path, buf_span(&base));
	add_folders(&path, span_between(route.data, prefix));
	add_name(&path, span_between(prefix, span_end(route)), PREFIX_MAX);
	p->place = place;
	p->base_len = (uint32_t)base.len;
	p->stem_len = (uint32_t)path.len;
	buf_printf(&path, "%s%016" PRIu64 "-%08" PRIx32 "%s", prefix < span_end(route) ? "." : "",
	           p->id, run, suffix);
	p->path = span_dup(buf_span(&path));
	buf_free(&path);
}

bool naming_is_current(const struct piece *p)
{
	return p->place == place &&
	       span_equal((struct span){ p->path, p->base_len }, buf_span(&base));
}

void naming_adopt(struct piece *p)
{
	char *old = p->path;

	p->path = xprintf("%s%s", base.data, old + p->base_len);
	p->stem_len = p->stem_len - p->base_len + (uint32_t)base.len;
	p->base_len = (uint32_t)base.len;
	p->place = place;
	free(old);
}

void naming_next_temp(struct piece *p, bool in_use)
{
	struct span folder = piece_folder(p);

	free(p->temp);
	p->temp = xprintf("%.*s/%s%s.%" PRIu32 "%s", SPAN_ARGS(folder),
	                  in_use ? settings.in_use_prefix : ".", p->path + folder.len + 1,
	                  ++p->attempt, in_use ? settings.in_use_suffix : ".tmp");
	p->temp_unused = true;
}
