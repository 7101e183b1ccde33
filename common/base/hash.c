#include "base/hash.h"

#include <sys/random.h>
#include <unistd.h>

/* Where the library has this header, the same calls pick the processor's widest vectors. */
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

uint64_t hash_of(struct span bytes, uint64_t seed)
{
	return XXH3_64bits_withSeed(bytes.data ? bytes.data : "", bytes.len, seed);
}

uint64_t random_id(void)
{
	uint64_t id = 0;

	while (!id)
		if (getentropy(&id, sizeof(id)) < 0)
			die(STATUS_SYSTEM, "cannot get random bytes: %m");
	return id;
}
