#include "names.h"

#include <ctype.h>

#include "disk/archive.h"

/* The length of ".999": anything longer is a date, which counts up where generations count down. */
#define GENERATION_MAX 4

const char *name_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct span name_plain(const char *path)
{
	const char *name = name_base(path);

	return archive_is_packed(name) ? span_between(name, strrchr(name, '.')) : span_of(name);
}

struct span name_stem(const char *path)
{
	struct span name = name_plain(path);
	const char *dot = memrchr(name.data, '.', name.len);

	return dot && dot > name.data ? span_between(name.data, dot) : name;
}

bool name_is_joint(char byte)
{
	return byte == '.' || byte == '-' || byte == '_';
}

struct span name_family(const char *path)
{
	struct span name = name_plain(path);
	const char *end = span_end(name);

	for (const char *p = end - 1; p > name.data; p--) {
		if (name_is_joint(*p))
			end = p;
		else if (!isdigit((unsigned char)*p))
			break;
	}
	return span_between(path, end);
}

bool name_extends(const char *path, struct span start)
{
	struct span name = name_plain(path);

	return name.len > start.len && span_starts(name, start) &&
	       name_is_joint(name.data[start.len]);
}

int name_order(const char *a, const char *b)
{
	struct span family = name_family(a);

	if (!span_equal(family, name_family(b)))
		return strverscmp(a, b);
	size_t a_added = (size_t)(span_end(name_plain(a)) - a) - family.len;
	size_t b_added = (size_t)(span_end(name_plain(b)) - b) - family.len;
	bool counts_down = a[family.len] == '.' && a_added <= GENERATION_MAX &&
	                   b[family.len] == '.' && b_added <= GENERATION_MAX;

	return !a_added || !b_added || counts_down ? strverscmp(b, a) : strverscmp(a, b);
}
