#include "command.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/child.h"
#include "base/io.h"
#include "settings.h"

bool command_run(const struct piece *p, struct store_error *error)
{
	char *file = xprintf("%s%s", p->place->address, p->path);
	char *folder = span_dup(span_between(file, strrchr(file, '/')));
	char *records = xprintf("%" PRIu64, p->records);
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	int outcome = -1;

	/* Names are made from records, so they go in as arguments and never as shell text. */
	const char *argv[] = { "/bin/sh", "-c",   settings.command, "--exec",
		               file,      folder, records,          NULL };
	pid_t child = nothing < 0 ? -1 : child_start(argv, nothing, STDERR_FILENO, false);

	if (child < 0)
		place_failed(error, "run --exec for", file);
	else if (child_ended(child, true, &outcome))
		snprintf(error->text, sizeof(error->text), "--exec ended with status %d for '%s'",
		         child_status(outcome), file);
	io_close(&nothing);
	free(file);
	free(folder);
	free(records);
	return outcome == 0;
}
