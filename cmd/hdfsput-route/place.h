/*
 * Somewhere to publish: a cluster, or the local file system behind the same operations, whose
 * meanings store.h gives. Any thread may use a place, but only the main one may look one up.
 */
#pragma once

#include <stdatomic.h>

#include "encoder.h"
#include "store.h"

struct place {
	const char *address; /* "" for the local file system */
	struct store *store; /* NULL for it */
	atomic_bool reached; /* this run has published there */
};

/* The same address gives the same place, until place_close_all. */
struct place *place_of(struct span address);

/* Ends the requests that are under way, and refuses more. */
void place_abort_all(void);
void place_close_all(void);

/* Encodes the first length bytes of fd as a new, durable file. scratch is a folder to work in. */
enum store_outcome place_upload(struct place *place, const char *path, int fd, uint64_t length,
                                struct encoding encoding, const char *scratch,
                                struct store_file *file, struct store_error *error);

enum store_outcome place_stat(struct place *place, const char *path, struct store_file *file,
                              struct store_error *error);

/* A local one is not durable until its folder has been synced. */
enum store_outcome place_rename(struct place *place, const char *from, const char *to,
                                struct store_error *error);

enum store_outcome place_delete(struct place *place, const char *path, struct store_error *error);

/* Makes an empty, durable file, unless it exists. */
enum store_outcome place_touch(struct place *place, const char *path, struct store_error *error);

/* In no order. For a local folder, each gets no file. */
enum store_outcome place_list(struct place *place, const char *path,
                              void (*each)(const char *name, const struct store_file *file,
                                           void *arg),
                              void *arg, struct store_error *error);

/* Describes a failed local action, with errno as the cause, and returns its outcome. */
enum store_outcome place_failed(struct store_error *error, const char *action, const char *path);

/* Makes a new local file and its missing parents, syncing nothing. -1 leaves the cause in errno. */
int place_create(const char *path);
