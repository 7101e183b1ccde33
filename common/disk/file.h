/* Durable files and folders. -1 leaves the cause in errno. */
#pragma once

#include <sys/types.h>

#include "base/buf.h"

#define PRIVATE_FILE 0600
#define PRIVATE_FOLDER 0700

/*
 * Syncs a file's data, or dies. Linux may report a later sync as a success with the data gone, so a
 * failed one is never retried, and the cached pages are dropped to show a restart what is on disk.
 */
void file_sync(int fd, const char *path);

/* Makes the names in a folder, or in the one that holds path, survive a power cut; or dies. */
void file_sync_folder(const char *folder);
void file_sync_parent(const char *path);

/* Makes the folder and its missing parents, durably. */
int file_make_folders(const char *folder, mode_t mode);

/* The same for a private folder of state, or dies. Returns its absolute path, to be freed. */
char *file_state_folder(const char *folder);

/*
 * Locks an open file, which the lock leaves with, or dies. If another run holds it for more than a
 * moment, the status is 75 and the message says that what is in use.
 */
void file_lock(int fd, const char *what);

/* The bytes that an ordinary user may still write on the file system that holds path. */
uint64_t file_free_space(const char *path);

/* Whether errno says that the disk or the user's quota is full. */
bool file_disk_full(void);

/*
 * Stored files start with the line "penstock KIND VERSION". Returns the length of that line in
 * start, or 0 if it is not there. Dies if it names another version, which must be left untouched.
 */
size_t file_check_version(struct span start, const char *kind, unsigned version, const char *path);
void file_add_version(struct buf *out, const char *kind, unsigned version);
