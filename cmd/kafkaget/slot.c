#include "slot.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/io.h"
#include "disk/file.h"
#include "disk/home.h"

static char *home;
static int lock = -1;

static int open_lock(const char *folder)
{
	char *path = xprintf("%s/kafkaget.lock", folder);
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, PRIVATE_FILE);

	if (fd < 0)
		die(STATUS_IO, "cannot open '%s': %m", path);
	free(path);
	return fd;
}

const char *slot_take(const char *folder)
{
	home = file_state_folder(folder);
	lock = open_lock(home);
	file_lock(lock, home);
	return home;
}

/* Takes the folder if it is free and better than the one in hand. Frees path. */
static void consider(char *path, bool *home_owes)
{
	char *folder = file_state_folder(path);
	int fd = open_lock(folder);
	bool is_free = flock(fd, LOCK_EX | LOCK_NB) == 0;
	uint64_t owed = is_free ? home_owed(folder).records : 0;

	free(path);
	if (is_free && (!home || (owed && !*home_owes))) {
		free(home);
		io_close(&lock);
		home = folder;
		lock = fd;
		*home_owes = owed;
		return;
	}
	if (owed)
		diag_warn("%" PRIu64
		          " records wait in '%s' until another copy of this pipeline runs",
		          owed, folder);
	free(folder);
	io_close(&fd);
}

const char *slot_choose(const char *group, struct cli_list topics)
{
	char *state = home_default();
	uint64_t name = hash_of(span_of(group), 0);
	bool home_owes = false;

	/* A sum, so that the order of the topics does not matter. */
	for (size_t i = 0; i < topics.count; i++)
		name += hash_of(span_of(topics.items[i]), 1);
	for (unsigned copy = 1;; copy++) {
		char *path = xprintf("%s/kafkaget/%016" PRIx64 "-%u", state, name, copy);

		if (home && access(path, F_OK) < 0) {
			free(path);
			break;
		}
		consider(path, &home_owes);
	}
	free(state);
	return home;
}
