/*
 * A head's home: the folder beside its saved position in which later stages keep their state and
 * rejects, so that one directory holds all that a pipeline owes. fanout gives each branch a home in
 * a subfolder whose name starts with HOME_BRANCH.
 */
#pragma once

#include "base/buf.h"

#define HOME_BRANCH "branch-"

/* hdfsput-route's state folder in a home, and the journal in a state folder. */
#define HOME_SINK "sink"
#define SINK_JOURNAL "journal"
#define SINK_KIND "sink"
#define SINK_VERSION 1

/* Under this key that journal holds what is unpublished: files, records and bytes, 8 bytes each. */
#define SINK_OWED_KEY "owed"

struct owed {
	uint64_t files, records, bytes;
};

/* What the sinks of a home and its branches have acknowledged and not yet published. */
struct owed home_owed(const char *home);

/* $XDG_STATE_HOME/penstock, made if need be: the home of pipelines that have none. To be freed. */
char *home_default(void);
