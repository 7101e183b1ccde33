/* Needs: libjq */
#include "text/jq_prelude.h"

#include <ctype.h>

/*
 * libjq has no way to add a C function, but debug hands its input to one callback and input takes
 * its result from another. Operators and "\(...)" compile to calls of _equal, format and so on, and
 * a definition sees only itself and those before it.
 */
static const char definitions[] =
	"def __call($op): [$op, .] | debug | input;"
	"def __long: type == \"number\" and (. > 1e15 or . < -1e15);"
	"def __minus: -.; def __tonumber: tonumber; def __join($x): join($x);"
	"def __format($f): format($f); def __implode: implode;"
	"def __ltrimstr($x): ltrimstr($x); def __rtrimstr($x): rtrimstr($x);"

	"def tojson: __call(\"tojson\");"
	"def fromjson: __call(\"fromjson\");"
	"def tostring: if type == \"string\" then . else tojson end;"
	"def tonumber: __call(\"number\") | __tonumber;"
	"def join($x): if __call(\"tagged\") then map(if type == \"number\" then tojson else . end)"
	" else . end | __join($x);"
	"def format($f): if $f == \"text\" then tostring elif $f == \"json\" then tojson"
	" else {csv: \",\", tsv: \"\\t\", sh: \" \"}[$f] as $between |"
	" if $between == null then tostring | __format($f)"
	" elif __call(\"tagged\") then"
	" map(if type == \"number\" then tojson else [.] | __format($f) end) | __join($between)"
	" elif $f == \"sh\" and type == \"number\" then tojson else __format($f) end end;"
	"def INDEX(rows; key): reduce rows as $row ({}; .[$row | key | tostring] = $row);"
	"def INDEX(key): INDEX(.[]; key);"
	"def _negate: if __long then tojson | (if .[:1] == \"-\" then .[1:] else \"-\" + . end) |"
	" fromjson else __minus end;"

	/* On the wrong type, libjq 1.6 aborts in implode and leaks in the other two. */
	"def implode: if type == \"array\" and any(type != \"number\" or isnan)"
	" then error(\"implode needs an array of numbers\") else __implode end;"
	"def ltrimstr($x): if [., $x | type] == [\"string\", \"string\"] then __ltrimstr($x) else "
	". end;"
	"def rtrimstr($x): if [., $x | type] == [\"string\", \"string\"] then __rtrimstr($x) else "
	". end;"

	"def _equal(a; b): b as $b | a as $a | if $a != $b then false"
	" elif $a | __long then [$a, $b] | __call(\"order\") != 0 | not else true end;"
	"def _notequal(a; b): a == b | not;"
	"def _less(a; b): b as $b | a as $a | if $a > $b then false elif $a >= $b then"
	" ($a | __long) and ([$a, $b] | __call(\"order\")) <= -1 else true end;"
	"def _greatereq(a; b): a < b | not;"
	"def _greater(a; b): b as $b | a as $a | $b < $a;"
	"def _lesseq(a; b): a > b | not;"

	"def debug: . as $x | __call(\"debug\") as $_ | $x; def debug(f): (f | debug | empty), .;"
	"def input: error(\"input is not available: each record is taken alone\");"
	"def inputs: input;\n";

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

static bool holds_tagged_number(struct prelude *p, jv array)
{
	int count = jv_get_kind(array) == JV_KIND_ARRAY ? jv_array_length(jv_copy(array)) : 0;

	while (count && !number_at(p, array, count - 1).len)
		count--;
	return count;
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

/* Borrows input. */
static jv perform(struct prelude *p, const char *op, jv input)
{
	if (!strcmp(op, "headers"))
		return headers(p);
	if (!strcmp(op, "tagged"))
		return jv_bool(holds_tagged_number(p, input));
	if (!strcmp(op, "order") && jv_get_kind(input) == JV_KIND_ARRAY)
		return jv_number(order(number_at(p, input, 0), number_at(p, input, 1)));
	if (!strcmp(op, "fromjson"))
		return values_parse(&p->values, jv_copy(input));
	if (!strcmp(op, "number")) {
		bool is_number = jv_get_kind(input) == JV_KIND_STRING &&
		                 json_type(json_parse(values_bytes(input))) == JSON_NUMBER;

		return is_number ? values_parse(&p->values, jv_copy(input)) : jv_copy(input);
	}
	p->text.len = 0;
	if (!values_write(&p->values, input, true, &p->text))
		return jv_invalid_with_msg(jv_string("a value is nested too deep to write"));
	if (!strcmp(op, "debug"))
		diag_note("debug: %s", buf_text(&p->text));
	return values_string(&p->values, buf_span(&p->text));
}

static void take_request(void *arg, jv request)
{
	struct prelude *p = arg;

	jv_free(p->request);
	p->request = request;
}

static jv answer(jq_state *jq, void *arg)
{
	struct prelude *p = arg;
	/* A module sees no prelude, so its debug and input may send anything, or nothing. */
	bool is_pair = jv_get_kind(p->request) == JV_KIND_ARRAY &&
	               jv_array_length(jv_copy(p->request)) == 2;
	jv op = is_pair ? jv_array_get(jv_copy(p->request), 0) : jv_null();
	jv input = is_pair ? jv_array_get(jv_copy(p->request), 1) : jv_null();
	jv result = jv_get_kind(op) == JV_KIND_STRING ? perform(p, jv_string_value(op), input)
	                                              : jv_invalid();

	(void)jq;
	jv_free(op);
	jv_free(input);
	take_request(p, jv_null());
	return result;
}

void prelude_attach(struct prelude *p, jq_state *jq)
{
	p->request = jv_null();
	jq_set_debug_cb(jq, take_request, p);
	jq_set_input_cb(jq, answer, p);
}

void prelude_free(struct prelude *p)
{
	jv_free(p->request);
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

void prelude_wrap(const char *program, struct buf *out)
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
				buf_add_text(out, definitions);
			if (in_body && strstr(token.data, "headers"))
				buf_add_text(out, "__call(\"headers\") as $headers |\n");
		}
		/* A literal that a double cannot hold is read at run time, which tags it. */
		if (in_body && token.len > 15 && json_type(json_parse(token)) == JSON_NUMBER)
			buf_printf(out, "(\"%.*s\" | __call(\"fromjson\"))", SPAN_ARGS(token));
		else
			buf_add_span(out, token);
	}
	buf_free(&l.open);
}
