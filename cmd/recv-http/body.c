/* Needs: libevent openssl zlib */
#include "body.h"

#include <iconv.h>
#include <strings.h>

#define ZLIB_CONST
#include <zlib.h>

#include "text/json.h"

#define BAD_REQUEST 400
#define TOO_LARGE 413
#define UNSUPPORTED 415
#define GZIP_OR_ZLIB (32 + MAX_WBITS)
#define INFLATE_STEP (256 * KIB)

static struct record rec;
static struct buf inflated, converted, text, name, value;

static int fail(struct buf *why, int status, const char *cause)
{
	buf_add_text(why, cause);
	return status;
}

static int inflate_body(struct span *bytes, struct buf *why)
{
	z_stream z = { .next_in = (const Bytef *)bytes->data, .avail_in = (uInt)bytes->len };
	int result = inflateInit2(&z, GZIP_OR_ZLIB);

	while (result == Z_OK && inflated.len <= server.options.max_size) {
		z.next_out = (Bytef *)buf_room(&inflated, INFLATE_STEP);
		z.avail_out = INFLATE_STEP;
		result = inflate(&z, Z_NO_FLUSH);
		inflated.len += INFLATE_STEP - z.avail_out;
		if (result == Z_STREAM_END && z.avail_in)
			result = inflateReset(&z);
	}
	inflateEnd(&z);
	*bytes = buf_span(&inflated);
	if (inflated.len > server.options.max_size)
		return fail(why, TOO_LARGE, "the body is over --max-size once inflated");
	if (result != Z_STREAM_END)
		return fail(why, BAD_REQUEST, "the compressed body is damaged or cut short");
	return 0;
}

static int decode(const char *encoding, struct span *bytes, struct buf *why)
{
	if (!encoding || !strcasecmp(encoding, "identity"))
		return 0;
	if (!strcasecmp(encoding, "gzip") || !strcasecmp(encoding, "x-gzip") ||
	    !strcasecmp(encoding, "deflate"))
		return inflate_body(bytes, why);
	return fail(why, UNSUPPORTED, "the Content-Encoding is neither gzip nor deflate");
}

/* The name, for iconv, of a charset in which JSON's punctuation and newlines are not ASCII's. */
static const char *wide_charset(const char *type, struct span bytes)
{
	/* With no byte-order mark, these are big-endian. */
	static const char *const names[][2] = {
		{ "UTF-16LE", NULL }, { "UTF-16BE", NULL }, { "UTF-16", "UTF-16BE" },
		{ "UTF-32LE", NULL }, { "UTF-32BE", NULL }, { "UTF-32", "UTF-32BE" },
	};
	const char *charset = type ? strcasestr(type, "charset=") : NULL;

	if (!charset)
		return NULL;
	charset += strlen("charset=");
	charset += *charset == '"';
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (!strncasecmp(charset, names[i][0], strlen(names[i][0])))
			return names[i][names[i][1] && !span_starts(bytes, SPAN("\xff\xfe"))];
	return NULL;
}

static int convert(const char *charset, struct span *bytes, struct buf *why)
{
	iconv_t to_utf8 = iconv_open("UTF-8", charset);
	size_t left = bytes->len, room = 2 * left;
	char *in = (char *)bytes->data, *out = buf_room(&converted, room);

	if ((intptr_t)to_utf8 == -1)
		return fail(why, UNSUPPORTED, "this system cannot convert that charset");
	iconv(to_utf8, &in, &left, &out, &room);
	iconv_close(to_utf8);
	*bytes = span_between(converted.data, out);
	converted.len = bytes->len;
	if (span_starts(*bytes, SPAN("\xef\xbb\xbf")))
		*bytes = span_skip(*bytes, 3);
	return left ? fail(why, BAD_REQUEST, "the body is not in the charset that it names") : 0;
}

static bool is_absent(struct span json)
{
	return json_type(json) == JSON_NONE || json_type(json) == JSON_NULL;
}

static bool is_nested(struct span json)
{
	return json_type(json) == JSON_ARRAY || json_type(json) == JSON_OBJECT;
}

/* Takes the next of the events. Returns NULL, or what is wrong with it. */
static const char *add_event(struct json_items *events, const struct peer *from)
{
	struct json_items items;
	struct span key, member, headers = { 0 }, body = { 0 };
	bool other = false;

	if (!json_enter(events, &items))
		return "it is not an object";
	while (json_next(&items, &key, &member)) {
		if (json_string_is(key, SPAN("body")))
			body = member;
		else if (json_string_is(key, SPAN("headers")))
			headers = member;
		else
			other = true;
	}
	json_leave(events, &items);

	/* Taking it would answer 200 to data of which nothing was kept. */
	if (other && !body.len && !headers.len)
		return "it has members, but neither \"headers\" nor \"body\"";
	if (!is_absent(headers) && json_type(headers) != JSON_OBJECT)
		return "its headers are not an object";
	if (is_nested(body))
		return "its body is not a string";
	record_init(&rec, is_absent(body) ? SPAN("") : json_text(body, &text));
	for (items = json_items(headers); json_next(&items, &key, &member);) {
		if (is_nested(member))
			return "one of its headers is not a string";
		if (!is_absent(member))
			record_append(&rec, json_text(key, &name), json_text(member, &value));
	}
	server_add(&rec, from);
	return NULL;
}

static int add_events(struct span bytes, const struct peer *from, struct buf *why)
{
	struct span array = json_parse(bytes);
	struct json_items items = json_items(array);

	if (json_type(array) != JSON_ARRAY)
		return fail(
			why, BAD_REQUEST,
			array.len
				? "the body is not a JSON array of events"
				: "the body is not valid JSON; send lines as application/x-ndjson");
	for (size_t i = 1; items.rest.len; i++) {
		const char *fault = add_event(&items, from);

		if (fault) {
			server_rollback();
			buf_printf(why, "event %zu: %s", i, fault);
			return BAD_REQUEST;
		}
	}
	return 0;
}

static struct span skip_space(struct span s)
{
	while (s.len && *s.data && strchr(" \t\r\n", *s.data))
		s = span_skip(s, 1);
	return s;
}

static bool has_type(const char *type, const char *prefix)
{
	return type && !strncasecmp(type, prefix, strlen(prefix));
}

static bool is_json(const char *type)
{
	return has_type(type, "application/json") && !has_type(type, "application/jsonl");
}

static int add_lines(struct span bytes, bool json, const struct peer *from, struct buf *why)
{
	struct span line;

	for (size_t number = 1; span_split(&bytes, '\n', &line); number++) {
		record_init_line(&rec, line);
		if (json && !record_is_blank(&rec) && !json_parse(line).len) {
			server_rollback();
			buf_printf(why, "the body is not valid JSON, and nor is line %zu alone",
			           number);
			return BAD_REQUEST;
		}
		server_add(&rec, from);
	}
	return 0;
}

/* An indented object is one record, not one for each of its lines. */
static int add_json(struct span bytes, const struct peer *from, struct buf *why)
{
	struct span whole = json_parse(bytes);

	if (!whole.len || !memchr(whole.data, '\n', whole.len))
		return add_lines(bytes, true, from, why);
	record_init(&rec, whole);
	server_add(&rec, from);
	return 0;
}

/* Flume's senders use any Content-Type, and a log line may well start with a bracket. */
static bool holds_events(const char *type, struct span bytes)
{
	bool bom = span_starts(bytes, SPAN("\xef\xbb\xbf"));
	struct span s = skip_space(span_skip(bytes, bom ? 3 : 0));

	if (has_type(type, "application/x-ndjson") || has_type(type, "application/jsonl") ||
	    !span_starts(s, SPAN("[")))
		return false;
	s = skip_space(span_skip(s, 1));
	if (is_json(type))
		return true;
	if (span_starts(s, SPAN("]")))
		return !skip_space(span_skip(s, 1)).len;
	return span_starts(s, SPAN("{"));
}

static int take(const struct body *body, const struct peer *from, struct buf *why)
{
	size_t len = evbuffer_get_length(body->bytes);
	struct span bytes = { len ? (const char *)evbuffer_pullup(body->bytes, -1) : "", len };
	const char *charset;
	int status;

	if (!bytes.data)
		die(STATUS_SYSTEM, "out of memory");
	if (!len)
		return fail(why, BAD_REQUEST, "the body is empty");
	if ((status = decode(body->encoding, &bytes, why)))
		return status;
	if (span_starts(bytes, SPAN("\x1f\x8b\x08")))
		return fail(why, UNSUPPORTED, "a gzip body needs Content-Encoding: gzip");
	if (has_type(body->type, "multipart/"))
		return fail(why, UNSUPPORTED, "send the records as the body, not as a form");
	if ((charset = wide_charset(body->type, bytes)) && (status = convert(charset, &bytes, why)))
		return status;
	if (body->format == BODY_AUTO ? holds_events(body->type, bytes)
	                              : body->format == BODY_EVENTS)
		return add_events(bytes, from, why);
	if (body->format == BODY_AUTO && is_json(body->type))
		return add_json(bytes, from, why);
	return add_lines(bytes, false, from, why);
}

int body_take(const struct body *body, const struct peer *from, struct buf *why)
{
	int status = take(body, from, why);

	evbuffer_drain(body->bytes, evbuffer_get_length(body->bytes));
	buf_clear(&inflated);
	buf_clear(&converted);
	buf_clear(&text);
	return status;
}

void body_finish(void)
{
	struct buf *all[] = { &inflated, &converted, &text, &name, &value };

	for (size_t i = 0; i < COUNT_OF(all); i++)
		buf_free(all[i]);
	record_free(&rec);
}
