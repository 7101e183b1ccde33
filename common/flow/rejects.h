/*
 * Where a record goes that cannot be passed on: PROGRAM.rejects, in the head's home or else in the
 * user's state folder. It is stored as an ordinary record with the reason in the header "reject",
 * ready to be piped in again. Inlets and sources set the home and do the syncing before a receipt.
 * A full disk is waited out; any other failure ends the process. One thread uses it.
 */
#pragma once

#include "text/record.h"

#define REJECTS_SUFFIX ".rejects"
#define REJECTS_HEADER "reject"

void rejects_set_home(const char *home);

/* Changes rec's headers, and counts stats->rejected. */
void rejects_add(struct record *rec, const char *reason);

/* The same for a line too long to hold: its start, then each piece, and last its newline. */
void rejects_begin(struct record *start, const char *reason);
void rejects_continue(struct span piece);

/* Costs nothing if nothing was added. */
void rejects_sync(void);
