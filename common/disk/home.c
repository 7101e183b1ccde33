#include "disk/home.h"

#include <dirent.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/wire.h"
#include "disk/file.h"
#include "disk/journal.h"

static void add_sink(struct owed *sum, const char *home)
{
	char *path = xprintf("%s/" HOME_SINK "/" SINK_JOURNAL, home);
	struct journal *j = journal_peek(path, SINK_KIND, SINK_VERSION);
	struct wire w = { 0 };

	if (j && journal_get(j, SPAN(SINK_OWED_KEY), &w.rest)) {
		sum->files += wire_get(&w, 8);
		sum->records += wire_get(&w, 8);
		sum->bytes += wire_get(&w, 8);
	}
	if (j)
		journal_close(j);
	free(path);
}

static void add_home(struct owed *sum, const char *home)
{
	DIR *folder = opendir(home);

	if (!folder)
		return;
	add_sink(sum, home);
	for (struct dirent *e; (e = readdir(folder));) {
		if (!span_starts(span_of(e->d_name), SPAN(HOME_BRANCH)))
			continue;
		char *branch = xprintf("%s/%s", home, e->d_name);

		add_home(sum, branch);
		free(branch);
	}
	closedir(folder);
}

struct owed home_owed(const char *home)
{
	struct owed sum = { 0 };

	add_home(&sum, home);
	return sum;
}

static const char *user_folder(void)
{
	const char *home = getenv("HOME");

	if (home && *home)
		return home;
	const struct passwd *user = getpwuid(geteuid());

	if (!user)
		die(STATUS_USAGE, "there is no folder to keep state in; set XDG_STATE_HOME");
	return user->pw_dir;
}

char *home_default(void)
{
	/* The XDG specification has a relative path ignored. */
	const char *state = getenv("XDG_STATE_HOME");
	char *wanted = state && *state == '/' ? xprintf("%s/penstock", state)
	                                      : xprintf("%s/.local/state/penstock", user_folder());
	char *home = file_state_folder(wanted);

	free(wanted);
	return home;
}
