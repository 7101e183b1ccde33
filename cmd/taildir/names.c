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

struct span name_unpacked(const char *path)
{
	return archive_is_packed(path) ? span_between(path, strrchr(path, '.')) : span_of(path);
}

struct span name_plain(const char *path)
{
	return name_unpacked(name_base(path));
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

bool name_looks_rotated(const char *path)
{
	return name_family(path).len < strlen(path);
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
	size_t a_added = name_unpacked(a).len - family.len;
	size_t b_added = name_unpacked(b).len - family.len;
	bool counts_down = a[family.len] == '.' && a_added <= GENERATION_MAX &&
	                   b[family.len] == '.' && b_added <= GENERATION_MAX;

	return !a_added || !b_added || counts_down ? strverscmp(b, a) : strverscmp(a, b);
}
