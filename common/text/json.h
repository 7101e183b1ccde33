/*
 * JSON, read where it lies: a value is the span of its own bytes, quotes and brackets included.
 *
 * The grammar is RFC 8259's, to any depth, but strings may hold bytes that are not UTF-8. A
 * byte-order mark and white space may surround a text. Of repeated keys the last counts, as in jq.
 * Nothing is read outside the spans given, and any thread may call.
 *
 * A parameter called text is any bytes. One called value came from a function here, or is empty;
 * an empty value is JSON_NONE and has nothing in it, so look-ups can be chained unchecked.
 */
#pragma once

#include "base/buf.h"

enum json_type {
	JSON_NONE,
	JSON_NULL,
	JSON_FALSE,
	JSON_TRUE,
	JSON_NUMBER,
	JSON_STRING,
	JSON_ARRAY,
	JSON_OBJECT,
};

/* The one value that text holds, or an empty span if text is not JSON. */
struct span json_parse(struct span text);

enum json_type json_type(struct span value);

/* The member of that name, or an empty span if there is none or value is no object. */
struct span json_member(struct span value, const char *name);

/* What a plain path such as ".error.causes[0].type" leads to, or an empty span. */
struct span json_get(struct span value, const char *path);

/* Steps through an array or an object. Any other value has no items. */
struct json_items {
	struct span rest;
	bool keyed;
};

struct json_items json_items(struct span value);

/* *key is a string value, still quoted, or empty in an array. key may be NULL. */
bool json_next(struct json_items *items, struct span *key, struct span *value);

/*
 * Steps into an array's next element, if that is an object, without first looking for its end.
 * Once json_next has given all the members, json_leave moves the array past it.
 */
bool json_enter(const struct json_items *array, struct json_items *members);
void json_leave(struct json_items *array, const struct json_items *members);

/* Whether value is a string that stands for these bytes. */
bool json_string_is(struct span value, struct span bytes);

/*
 * The bytes that a string stands for; any other value, as it is written. The result lies in value
 * or in scratch, which is overwritten. Half a surrogate pair becomes U+FFFD.
 */
struct span json_text(struct span value, struct buf *scratch);

/*
 * Reads the escape at the start of *rest, which lies inside a string, and moves past it. Returns
 * the length of what it stands for, or 0 if it is no escape.
 */
size_t json_unescape(struct span *rest, char bytes[4]);

/* Returns how many bytes the code point takes. */
size_t json_encode_utf8(int point, char bytes[4]);

/* Appends value without the white space between its tokens. */
void json_add_compact(struct buf *out, struct span value);

/* False unless value is a whole number, written in digits alone, that fits. */
bool json_integer(struct span value, int64_t *number);

/* Appends bytes as a quoted string. False if some were not UTF-8, and so became U+FFFD. */
bool json_add_string(struct buf *out, struct span bytes);

/* Appends bytes as the inside of a string, whether they are UTF-8 or not. */
void json_add_escaped(struct buf *out, struct span bytes);

/* How many bytes at the start are well-formed UTF-8. */
size_t json_utf8_prefix(struct span bytes);

/* For the same look-up in many texts. */
struct json_path;

/*
 * A plain path is jq's "." or any run of .name ."any name" ["any name"] [3] and [-1]. For any other
 * expression the result is NULL.
 */
struct json_path *json_path_compile(const char *expression);

/* The path to one top-level member. */
struct json_path *json_path_of_key(struct span name);

void json_path_free(struct json_path *path);

enum json_result {
	JSON_FOUND,
	JSON_ABSENT,   /* jq would give null */
	JSON_MISMATCH, /* jq would fail: a step met a value of the wrong type */
	JSON_INVALID,  /* text is not JSON */
};

/* Validates all of text and follows path, in one pass. *value is empty unless it is found. */
enum json_result json_find(struct span text, const struct json_path *path, struct span *value);
