/* What the command line asks for, and the loop that does it. */
#pragma once

#include "base/cli.h"
#include "base/map.h"
#include "branch.h"

#define MAX_BRANCHES 64

/* Bit i stands for branch i. */
typedef uint64_t branch_set;

enum spread {
	SPREAD_COPIES, /* by the routes below */
	SPREAD_FAILOVER,
	SPREAD_BALANCE,
};

struct route {
	branch_set branches;
	bool mapped; /* by --when or --drop, so the default does not apply */
};

struct fanout {
	struct branch branches[MAX_BRANCHES];
	size_t count;
	enum spread spread;
	int64_t timeout;
	struct cli_list files;
	bool raw;

	branch_set always;     /* these get every record */
	struct span header;    /* if not empty, its value chooses more */
	struct map routes;     /* from that value to a struct route */
	struct route unmapped; /* for any other value, or none */
};

static inline const struct branch *branches_end(const struct fanout *f)
{
	return f->branches + f->count;
}

/* Starts the branches, feeds them, and returns the exit status. */
int fanout_run(struct fanout *f);
