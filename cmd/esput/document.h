/* A record as the bulk API wants it: an action line and a document line. */
#pragma once

#include "flow/sender.h"

struct document_options {
	const char *index;     /* a template */
	const char *id_header; /* or NULL */
	bool annotate;
};

/* A bad option is a usage error. */
void document_init(const struct document_options *options);

/* A sender's pack. */
const char *document_pack(struct record *rec, const struct place *place, struct buf *out,
                          void *arg);

/* Whether a packed record goes where any other of the present would, whatever its headers. */
bool document_in_common_index(struct span packed);
