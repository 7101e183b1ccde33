#include "document.h"

#include <ctype.h>
#include <inttypes.h>
#include <time.h>

#include "base/hash.h"
#include "base/map.h"
#include "base/stats.h"
#include "text/json.h"
#include "text/template.h"

#define NOT_IN_INDEX "\\/*?\"<>| ,#"
#define ID_MAX 512

static struct {
	struct template *index;
	bool hidden_index, by_header;
	struct span id_header;
	bool annotate;
	struct buf name;
	uint64_t *wrapped, *mended;
} doc;

static void quote_index(struct buf *out, struct span value)
{
	for (size_t i = 0; i < value.len; i++) {
		char c = value.data[i];

		buf_add_byte(out, (unsigned char)c < ' ' || strchr(NOT_IN_INDEX ":", c) ? '_' : c);
	}
}

void document_init(const struct document_options *options)
{
	const char *index = options->index;

	if (!*index || strchr("_-+", *index) || strpbrk(index, NOT_IN_INDEX))
		die_usage("bad index '%s': a name does not start with _, - or +, and holds none of "
		          "%s",
		          index, NOT_IN_INDEX);
	doc.index = template_compile(index, "the index", quote_index, 0);
	doc.hidden_index = *index == '.';
	doc.by_header = strstr(index, "%{");
	if (options->id_header)
		doc.id_header = record_header_name(options->id_header);
	doc.annotate = options->annotate;
	doc.wrapped = stats_counter("wrapped", false);
	doc.mended = stats_counter("with bytes that are not UTF-8 replaced", true);
}

static const char *name_index(struct record *rec, int64_t wall)
{
	doc.name.len = 0;
	template_expand(doc.index, rec, wall, &doc.name);
	for (size_t i = 0; i < doc.name.len; i++)
		doc.name.data[i] = (char)tolower((unsigned char)doc.name.data[i]);
	if (!doc.name.len)
		return "the name of its index is empty";
	if (*doc.name.data == '.' && !doc.hidden_index)
		return "a header may not choose a hidden or system index";
	return NULL;
}

bool document_in_common_index(struct span packed)
{
	struct span line = packed, action;
	struct record none = { 0 };

	span_split(&packed, '\n', &line);

	struct json_items members = json_items(line);

	return !doc.by_header && !name_index(&none, clock_wall()) &&
	       json_next(&members, NULL, &action) &&
	       json_string_is(json_member(action, "_index"), buf_span(&doc.name));
}

/*
 * The body counts too: if a filter is changed between two sendings of a batch, a different record
 * may stand at the same place, and must not be taken for one that the server has.
 */
static void add_stable_id(struct buf *out, const struct record *rec, const struct place *place)
{
	buf_printf(out, "\"%016" PRIx64 "%08" PRIx32 "%08" PRIx32 "\"", place->batch, place->index,
	           (uint32_t)hash_of(rec->body, 0));
}

static const char *add_action(struct buf *out, struct record *rec, const struct place *place)
{
	struct span id;
	bool own_id = doc.id_header.len && record_get(rec, doc.id_header, &id) && id.len;

	buf_add_text(out, own_id ? "{\"index\":{\"_index\":" : "{\"create\":{\"_index\":");
	if (!json_add_string(out, buf_span(&doc.name)))
		return "the name of its index is not UTF-8";
	buf_add_text(out, ",\"_id\":");
	if (!own_id)
		add_stable_id(out, rec, place);
	else if (id.len > ID_MAX || !json_add_string(out, id))
		return "its id is longer than 512 bytes, or not UTF-8";
	buf_add_text(out, "}}\n");
	return NULL;
}

static void add_time(struct buf *out, int64_t wall)
{
	time_t seconds = wall / SECOND;
	struct tm tm;

	gmtime_r(&seconds, &tm);
	out->len += strftime(buf_room(out, 64), 64, "\"@timestamp\":\"%Y-%m-%dT%H:%M:%S", &tm);
	buf_printf(out, ".%03dZ\",", (int)(wall % SECOND));
}

/* False if some bytes had to be replaced. The server refuses a repeated name. */
static bool add_headers(struct buf *out, struct record *rec)
{
	struct map seen = { 0 };
	struct span name, value;
	bool exact = true;

	for (size_t at = 0; record_next_header(rec, &at, &name, &value);) {
		size_t before = seen.count;

		map_put(&seen, name);
		if (seen.count == before)
			continue;
		buf_add_text(out, before ? "," : "\"headers\":{");
		exact &= json_add_string(out, name);
		buf_add_byte(out, ':');
		exact &= json_add_string(out, value);
	}
	if (seen.count)
		buf_add_text(out, "},");
	map_free(&seen, NULL);
	return exact;
}

/* In valid JSON a newline is white space, but here it would end the document. */
static void add_on_one_line(struct buf *out, struct span json)
{
	size_t start = out->len;

	buf_add_span(out, json);
	for (char *at = out->data + start; (at = memchr(at, '\n', out->data + out->len - at));)
		*at = ' ';
}

static void add_document(struct buf *out, struct record *rec, int64_t wall)
{
	struct span object = json_parse(rec->body);
	bool wrap = json_type(object) != JSON_OBJECT;
	struct json_items members = json_items(object);
	struct span first;
	bool exact = true;

	if (!wrap && !doc.annotate) {
		add_on_one_line(out, object);
		return;
	}
	buf_add_byte(out, '{');
	if (wrap || !json_member(object, "@timestamp").len)
		add_time(out, wall);
	if (wrap || !json_member(object, "headers").len)
		exact = add_headers(out, rec);
	if (wrap) {
		buf_add_text(out, "\"message\":");
		exact &= json_add_string(out, record_text(rec));
		buf_add_byte(out, '}');
		++*doc.wrapped;
	} else {
		out->len -= !json_next(&members, NULL, &first); /* the last comma */
		add_on_one_line(out, span_skip(object, 1));
	}
	*doc.mended += !exact;
}

const char *document_pack(struct record *rec, const struct place *place, struct buf *out, void *arg)
{
	struct span name, value;
	size_t first = 0;
	int64_t wall;

	(void)arg;
	if (record_is_blank(rec) && !record_next_header(rec, &first, &name, &value))
		return NULL;
	if (!record_timestamp(rec, &wall))
		wall = place->arrival;

	const char *reason = name_index(rec, wall);

	if (reason || (reason = add_action(out, rec, place)))
		return reason;
	add_document(out, rec, wall);
	buf_add_byte(out, '\n');
	return NULL;
}
