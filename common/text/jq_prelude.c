/* Needs: libjq */
#include "text/jq_prelude.h"

#include <ctype.h>
#include <dlfcn.h>
#include <math.h>

/*
 * libjq has no way to add a C function, but debug hands its input to one callback and input takes
 * its result from another. So this passes the input, and then what to do with it, to perform.
 */
#define CALL(op) "(debug | " op " | debug | input)"

/* "\(...)" and the operators compile to calls too. A definition sees itself and those before it. */
/* clang-format off */
static const char printing[] =
	"def __headers: " CALL("\"headers\"") ";"
	"def __order: " CALL("\"order\"") ";"
	"def __debug: " CALL("\"debug\"") ";"
	"def __long: . > 1e15 and . <= infinite or . < -1e15 and . >= -infinite;"
	"def __minus: -.; def __tonumber: tonumber;"
	"def __join(x): join(x); def __format(f): format(f);"

	"def tojson: " CALL("\"json\"") ";"
	"def tostring: " CALL("\"text\"") ";"
	"def fromjson: " CALL("\"fromjson\"") "; def __literal: fromjson;"
	"def tonumber: " CALL("\"number\"") " | __tonumber;"
	"def join(x): x as $x | [.[]] | " CALL("\"spell\"") " | __join($x);"
	"def format(f): f as $f | " CALL("$f") " // ("
	" if $f == \"csv\" or $f == \"tsv\" or $f == \"sh\" then . else tostring end |"
	" __format($f));"
	"def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);"
	"def INDEX(key): INDEX(.[]; key);"
	"def _negate: if __long then tojson | (if .[:1] == \"-\" then .[1:] else \"-\" + . end) |"
	" fromjson else __minus end;"

	"def debug: __debug as $_ | .; def debug(f): (f | debug | empty), .;"
	"def input: error(\"input is not available: each record is taken alone\");"
	"def inputs: input;";

/*
 * On some data libjq 1.6 aborts in implode and strftime, leaks in a trim, and leaks or loops in
 * indices. It takes error(null) for empty, which would drop the record.
 */
static const char mending[] =
	"def __error(m): error(m); def error($m): __error(if $m == null then \"null\" else $m end);"
	"def error: error(.);"
	"def __implode: implode; def __ltrimstr(x): ltrimstr(x); def __rtrimstr(x): rtrimstr(x);"
	"def __strings($x): type == \"string\" and ($x | type) == \"string\";"
	"def implode: if type == \"array\" and any(type != \"number\" or isnan)"
	" then error(\"implode needs an array of numbers\") else __implode end;"
	"def ltrimstr($x): if __strings($x) then __ltrimstr($x) else . end;"
	"def rtrimstr($x): if __strings($x) then __rtrimstr($x) else . end;"
	"def __strftime(f): strftime(f); def __strflocaltime(f): strflocaltime(f);"
	"def __time: if . > 1e16 and . <= infinite or . < -1e16 and . >= -infinite"
	" then error(\"\\(.) is too large for a time in seconds\") else . end;"
	"def strftime(f): __time | __strftime(f); def strflocaltime(f): __time | "
	"__strflocaltime(f);"
	"def todate: strftime(\"%Y-%m-%dT%H:%M:%SZ\"); def todateiso8601: todate;"
	"def __indices(x): indices(x);"
	"def indices($x): if $x == \"\" and type == \"string\" or $x == [] and type == \"array\""
	" then [] elif type != \"array\" then __indices($x) else"
	" ($x | if type == \"array\" then . else [.] end) as $run |"
	" [range(length) as $i | select(.[$i:$i + ($run | length)] == $run) | $i] end;"
	"def index($x): indices($x)[0]; def rindex($x): indices($x)[-1:][0];";

/*
 * After an empty match libjq goes on by one byte, so it finds the match again or, in 1.6, crashes
 * inside a character. The gsub of 1.6 never gets past one, and sees the start of a string after
 * every match. __from searches the whole string from a given character.
 */
static const char searching[] =
	"def __match(r; f): match(r; f);"
	"def __from($re; $flags; $at): if $at > length then empty else"
	" __match(\"\\\\A(?:[\\\\s\\\\S]{9999}){\\($at / 9999 | floor)}[\\\\s\\\\S]{\\($at % 9999)}\""
	"  + \"[\\\\s\\\\S]*?\\\\K\" + $re; $flags) as $m |"
	" $m, __from($re; $flags; $m.offset + ([$m.length, 1] | max)) end;"
	"def match($re; $flags):"
	" if $flags and type == \"string\" and ($re | type) == \"string\" and"
	" ($flags | contains(\"g\")) then"
	"  ((select(length == utf8bytelength) | [__match($re; $flags)] |"
	"    select([.[].length] | min != 0))"
	"  // [__from(\"(?:\\($re)\\(if $flags | contains(\"x\") then \"\\n\" else \"\" end))\";"
	"             $flags / \"g\" | add; 0)])[]"
	" else __match($re; $flags) end;"
	"def match($re): if $re | type == \"array\" then match($re[0]; $re[1])"
	" else match($re; null) end;"
	"def __named: reduce (.captures[] | select(.name)) as $c ({}; .[$c.name] = $c.string);"
	"def capture(r; f): match(r; f) | __named; def capture(r): match(r) | __named;"
	"def scan(r; f): match(r; \"g\" + f) | if .captures == [] then .string"
	" else [.captures[].string] end; def scan(r): scan(r; null);"
	"def splits($re; f): [0, (match($re; \"g\" + f) | .offset, .offset + .length), length] as $e"
	" | range(0; $e | length; 2) as $i | .[$e[$i]:$e[$i + 1]];"
	"def splits($re): splits($re; null); def split($re; f): [splits($re; f)];"
	"def sub($re; s; f): [match($re; f)] as $all |"
	" def rest($i; $at): $all[$i] as $m | if $m then"
	"  .[$at:$m.offset] + ($m | __named | s) + rest($i + 1; $m.offset + $m.length)"
	"  elif $i > 0 then .[$at:] else . end;"
	" rest(0; 0);"
	"def gsub($re; s; f): sub($re; s; f + \"g\"); def gsub($re; s): sub($re; s; \"g\");";

/* Keys are in the order of their values, and differ wherever two long whole numbers do. */
static const char comparing[] =
	"def __key: if . >= {} then [5, keys, [.[keys[]] | __key]] elif . >= [] then [4, map(__key)]"
	" elif . >= \"\" then [3, .] elif __long | not then [2, .] else"
	" (tojson | explode) as $d | [2, ., (select($d | all(. > 47 and . < 58 or . == 45)) |"
	" (. / fabs) as $sign | ($d | length, .[]) * $sign)] end;"
	"def _equal(a; b): b as $b | a as $a |"
	" if $a != $b then false elif $a >= [] then ($a | __key) != ($b | __key) | not"
	" else [$a, $b] | __order != 0 | not end;"
	"def _notequal(a; b): a == b | not;"
	"def _less(a; b): b as $b | a as $a |"
	" if $a >= [] then ($b | __key) > ($a | __key) elif $a > $b then false"
	" elif $a >= $b then [$a, $b] | __order <= -1 else true end;"
	"def _greatereq(a; b): a < b | not;"
	"def _greater(a; b): b as $b | a as $a | $b < $a;"
	"def _lesseq(a; b): a > b | not;";

static const char ranking[] =
	"def __sort(f): sort_by(f); def __group(f): group_by(f);"
	"def __min(f): min_by(f); def __max(f): max_by(f);"
	"def sort_by(f): __sort(f | __key); def sort: sort_by(.);"
	"def group_by(f): __group(f | __key);"
	"def unique_by(f): [group_by(f)[][0]]; def unique: unique_by(.);"
	"def min_by(f): __min(f | __key); def min: min_by(.);"
	"def max_by(f): __max(f | __key); def max: max_by(.);"
	"def IN(s): first((. == s | select(.)), false);"
	"def IN(src; s): first((src == s | select(.)), false);"
	"def __find(x): indices(x);"
	"def indices($x): if type != \"array\" then __find($x) else map(__key) |"
	" __find($x | if type == \"array\" then map(__key) else [__key] end) end;"
	"def index($x): indices($x)[0]; def rindex($x): indices($x)[-1:][0];";

static const char subtracting[] =
	"def __less(a; b): a - b;"
	"def _minus(a; b): b as $b | a as $a |"
	" if ($a | type) != \"array\" or ($b | type) != \"array\" then __less($a; $b)"
	" else $a | map(select(any($b[] as $x | . == $x; .) | not)) end;";
/* clang-format on */

static jv headers(struct prelude *p)
{
	jv all = jv_object();
	struct span name, value;

	for (size_t at = 0; record_next_header(p->record, &at, &name, &value);) {
		jv key = values_string(&p->values, name);

		if (jv_object_has(jv_copy(all), jv_copy(key)))
			jv_free(key);
		else
			all = jv_object_set(all, key, values_string(&p->values, value));
	}
	return all;
}

/* The source of an array's element, if that is a tagged number. */
static struct span number_at(struct prelude *p, jv array, int i)
{
	jv item = jv_array_get(jv_copy(array), i);
	struct span source = values_source(&p->values, item);

	jv_free(item);
	return json_type(source) == JSON_NUMBER ? source : SPAN("");
}

/* Consumes array, and puts the text of each tagged number in its place. */
static jv spelled(struct prelude *p, jv array)
{
	int count = jv_get_kind(array) == JV_KIND_ARRAY ? jv_array_length(jv_copy(array)) : 0;

	for (int i = 0; i < count; i++) {
		struct span number = number_at(p, array, i);

		if (number.len)
			array = jv_array_set(array, i, values_string(&p->values, number));
	}
	return array;
}

/* How libjq's @csv, @tsv and @sh write a row. */
static const struct row_format {
	const char *name, *between, *quote, *null;
	const char *special, *escapes[4];
} row_formats[] = {
	{ "csv", ",", "\"", "", "\"", { "\"\"" } },
	{ "tsv", "\t", "", "", "\t\r\n\\", { "\\t", "\\r", "\\n", "\\\\" } },
	{ "sh", " ", "'", "null", "'", { "'\\''" } },
};

static void add_cell(const struct row_format *f, struct span text, struct buf *out)
{
	buf_add_text(out, f->quote);
	for (const char *p = text.data; p < span_end(text); p++) {
		const char *special = strchr(f->special, *p);

		if (special)
			buf_add_text(out, *p ? f->escapes[special - f->special] : "\\0");
		else
			buf_add_byte(out, *p);
	}
	buf_add_text(out, f->quote);
}

/* Borrows cells. Null leaves them to libjq, which has the words for a mistake. */
static jv row(struct prelude *p, const struct row_format *f, jv cells)
{
	bool alone = jv_get_kind(cells) != JV_KIND_ARRAY, fits = !alone || *f->null;
	int count = alone ? 1 : jv_array_length(jv_copy(cells));

	for (int i = 0; fits && i < count; i++) {
		jv cell = alone ? jv_copy(cells) : jv_array_get(jv_copy(cells), i);
		jv_kind kind = jv_get_kind(cell);

		fits = kind != JV_KIND_ARRAY && kind != JV_KIND_OBJECT;
		buf_add_text(&p->text, i ? f->between : "");
		if (kind == JV_KIND_STRING)
			add_cell(f, values_bytes(cell), &p->text);
		else if (kind == JV_KIND_NULL ||
		         (kind == JV_KIND_NUMBER && isnan(jv_number_value(cell))))
			buf_add_text(&p->text, f->null);
		else
			values_write(&p->values, cell, true, &p->text);
		jv_free(cell);
	}
	return fits ? values_string(&p->values, buf_span(&p->text)) : jv_null();
}

static bool is_whole(struct span number)
{
	for (size_t i = 0; i < number.len; i++)
		if (number.data[i] == '.' || (number.data[i] | 0x20) == 'e')
			return false;
	return number.len;
}

/* Orders two numbers whose doubles are equal, and which so have the same sign. */
static int order(struct span a, struct span b)
{
	if (!is_whole(a) || !is_whole(b))
		return 0;

	int by_size = a.len == b.len ? memcmp(a.data, b.data, a.len) : a.len < b.len ? -1 : 1;

	return (*a.data == '-' ? -1 : 1) * ((by_size > 0) - (by_size < 0));
}

static jv to_json(struct prelude *p, jv input)
{
	if (!values_write(&p->values, input, true, &p->text))
		return jv_invalid_with_msg(jv_string("a value is nested too deep to write"));
	return values_string(&p->values, buf_span(&p->text));
}

/* Borrows string. libjq reads lenient forms such as 007, but 1.6 leaks what is no number. */
static jv to_number(struct prelude *p, jv string)
{
	if (json_type(json_parse(values_bytes(string))) == JSON_NUMBER)
		return values_parse(&p->values, jv_copy(string));
	if (strpbrk(jv_string_value(string), "[{\""))
		return jv_invalid_with_msg(
			jv_string("tonumber needs a string that holds a number"));
	return jv_copy(string);
}

/* Borrows input. op is one of the prelude's own, or the name of a format. */
static jv perform(struct prelude *p, const char *op, jv input)
{
	bool is_string = jv_get_kind(input) == JV_KIND_STRING;

	p->text.len = 0;
	if (!strcmp(op, "text"))
		return is_string ? jv_copy(input) : to_json(p, input);
	if (!strcmp(op, "json"))
		return to_json(p, input);
	if (!strcmp(op, "headers"))
		return headers(p);
	if (!strcmp(op, "spell"))
		return spelled(p, jv_copy(input));
	if (!strcmp(op, "order") && jv_get_kind(input) == JV_KIND_ARRAY)
		return jv_number(order(number_at(p, input, 0), number_at(p, input, 1)));
	if (!strcmp(op, "fromjson"))
		return values_parse(&p->values, jv_copy(input));
	if (!strcmp(op, "number"))
		return is_string ? to_number(p, input) : jv_copy(input);
	for (size_t i = 0; i < COUNT_OF(row_formats); i++)
		if (!strcmp(op, row_formats[i].name))
			return row(p, &row_formats[i], input);
	if (!strcmp(op, "debug") && values_write(&p->values, input, true, &p->text))
		diag_note("debug: %s", buf_text(&p->text));
	return jv_null();
}

static void take_argument(void *arg, jv value)
{
	struct prelude *p = arg;

	jv_free(p->input);
	p->input = p->op;
	p->op = value;
}

static jv answer(jq_state *jq, void *arg)
{
	struct prelude *p = arg;
	jv result = jv_get_kind(p->op) == JV_KIND_STRING
	                    ? perform(p, jv_string_value(p->op), p->input)
	                    : jv_invalid_with_msg(jv_string("no such input or format"));

	(void)jq;
	take_argument(p, jv_null());
	take_argument(p, jv_null());
	return result;
}

void prelude_attach(struct prelude *p, jq_state *jq)
{
	jq_set_debug_cb(jq, take_argument, p);
	jq_set_input_cb(jq, answer, p);
}

void prelude_free(struct prelude *p)
{
	jv_free(p->input);
	jv_free(p->op);
	values_free(&p->values);
	buf_free(&p->text);
}

/* Enough of jq's lexer to tell code from strings and comments. */
struct lexer {
	const char *p;
	struct buf open; /* the ( and the \( that are open */
};

static void skip_string_part(struct lexer *l)
{
	while (*l->p && *l->p != '"') {
		if (*l->p++ == '\\' && *l->p && *l->p++ == '(') {
			buf_add_byte(&l->open, '\\');
			return;
		}
	}
	l->p += *l->p == '"';
}

static struct span next_token(struct lexer *l)
{
	const char *start = l->p;
	unsigned char first = *l->p++;

	if (first == '"' || (first == ')' && l->open.len && l->open.data[--l->open.len] == '\\')) {
		skip_string_part(l);
	} else if (first == '(') {
		buf_add_byte(&l->open, '(');
	} else if (first == '#') {
		l->p += strcspn(l->p, "\n");
	} else if (isalpha(first) || first == '_' || first == '$') {
		while (isalnum((unsigned char)*l->p) || *l->p == '_')
			l->p++;
	} else if (isdigit(first) || (first == '.' && isdigit((unsigned char)*l->p))) {
		l->p += strspn(l->p, "0123456789.");
		if ((*l->p | 0x20) == 'e') {
			l->p += l->p[1] == '+' || l->p[1] == '-' ? 2 : 1;
			l->p += strspn(l->p, "0123456789");
		}
	}
	return span_between(start, l->p);
}

static bool is_long_number(struct span token)
{
	return token.len > VALUE_EXACT_DIGITS && json_type(json_parse(token)) == JSON_NUMBER;
}

bool prelude_makes_numbers(const char *program)
{
	struct lexer l = { program, { 0 } };
	bool makes = false;

	while (*l.p && !makes) {
		struct span token = next_token(&l);

		makes = is_long_number(token) || span_equal(token, SPAN("tonumber")) ||
		        span_equal(token, SPAN("fromjson"));
	}
	buf_free(&l.open);
	return makes;
}

/* Definitions take time to compile, so the larger groups are left out if they cannot be called. */
static bool mentions(const char *program, struct span words)
{
	for (struct span word; span_split(&words, ' ', &word);)
		if (memmem(program, strlen(program), word.data, word.len))
			return true;
	return false;
}

static void add_prelude(const char *program, bool exact, struct buf *out)
{
	buf_add_text(out, printing);
	/* This function came with libjq 1.7, which has no call that tells its version. */
	if (!dlsym(RTLD_DEFAULT, "jv_number_with_literal"))
		buf_add_text(out, mending);
	if (mentions(program, SPAN("match capture scan split sub")))
		buf_add_text(out, searching);
	if (exact)
		buf_add_text(out, comparing);
	if (exact && mentions(program, SPAN("sort group_by unique min max IN ind")))
		buf_add_text(out, ranking);
	if (exact && mentions(program, SPAN("-")))
		buf_add_text(out, subtracting);
	buf_add_text(out, strstr(program, "headers") ? "__headers as $headers |\n" : "\n");
}

void prelude_wrap(const char *program, bool exact, struct buf *out)
{
	struct lexer l = { program, { 0 } };
	bool in_directive = false, in_body = false;

	while (*l.p) {
		struct span token = next_token(&l);

		/* Directives have to come before any definition. */
		if (in_directive) {
			in_directive = *token.data != ';';
		} else if (!in_body && !strchr(" \t\r\n#", *token.data)) {
			in_directive = span_equal(token, SPAN("import")) ||
			               span_equal(token, SPAN("include")) ||
			               span_equal(token, SPAN("module"));
			in_body = !in_directive;
			if (in_body)
				add_prelude(program, exact, out);
		}
		/* A literal that a double cannot hold is read at run time, which tags it. */
		if (in_body && is_long_number(token))
			buf_printf(out, "(\"%.*s\" | __literal)", SPAN_ARGS(token));
		else
			buf_add_span(out, token);
	}
	buf_free(&l.open);
}
