/* The reader of Java properties. Each expectation is "LINE:KEY=VALUE;" for every property. */
#include <stdio.h>

#include "text/properties.h"

static const struct {
	const char *title, *text, *expect;
} cases[] = {
	{ "each separator",
	  "a=1\nb:2\nc 3\nd \t= 4\ne = = 5\nf\ng=", "1:a=1;2:b=2;3:c=3;4:d=4;5:e== 5;6:f=;7:g=;" },
	{ "comments start lines only", " # no\n! no\na=1 # yes\n", "3:a=1 # yes;" },
	{ "a comment is not continued", "# no \\\na=1", "2:a=1;" },
	{ "blanks after a value stay", "a=1  \n", "1:a=1  ;" },
	{ "continued lines", "a=1,\\\n   2,\\\n#3\nb=4", "1:a=1,2,#3;4:b=4;" },
	{ "a blank line ends a continuation", "a=1\\\n\nb=2\\", "1:a=1;3:b=2;" },
	{ "even backslashes do not continue", "a=1\\\\\nb=2\\\\\\\n3", "1:a=1\\;2:b=2\\3;" },
	{ "every line ending, and a byte-order mark",
	  "\xef\xbb\xbf"
	  "a=1\r\n\r\nb=2\\\r\n 3\rc=4",
	  "1:a=1;3:b=23;5:c=4;" },
	{ "escapes in a key", "a\\=b\\ c\\:d=\\ 1\\t\\n", "1:a=b c:d= 1\t\n;" },
	{ "a backslash that vanishes is noted", "a=(\\w+\\d)\nb=(\\\\w+)",
	  "1:a=(w+d)[w];2:b=(\\w+);" },
	{ "Unicode", "a=\\u0041\\u00e9\\u4e2D\\ud83d\\ude00\\ud83d é", "1:a=Aé中😀\xef\xbf\xbd é;" },
	{ "a malformed \\u is an error", "a=1\nb=c:\\users\nc=2", "1:a=1;2:error" },
	{ "a short \\u is an error", "a=\\u00e", "1:error" },
	{ "repeated keys and an empty one", "a=1\na=2\n=3", "1:a=1;2:a=2;3:=3;" },
	{ "nothing", " \n\t\n", "" },
};

int main(void)
{
	int status = 0;

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct properties reader = { .rest = span_of(cases[i].text) };
		struct buf got = { 0 };
		struct property p;

		while (properties_next(&reader, &p)) {
			buf_printf(&got, "%u:%s=%s", p.line, p.key.data, p.value.data);
			buf_printf(&got, p.stray_escape ? "[%c];" : ";", p.stray_escape);
		}
		if (reader.error)
			buf_printf(&got, "%u:error", p.line);

		bool same = !strcmp(buf_text(&got), cases[i].expect);

		printf("%s %zu - %s\n", same ? "ok" : "not ok", i + 1, cases[i].title);
		if (!same)
			fprintf(stderr, "# got %s\n", got.data);
		status |= !same;
		properties_free(&reader);
		buf_free(&got);
	}
	printf("1..%zu\n", COUNT_OF(cases));
	return status;
}
