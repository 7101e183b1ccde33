/*
 * Files on a Hadoop cluster, through WebHDFS, HttpFS or a gateway.
 *
 * Every operation blocks, and any number of threads may share a store. Each looks for the active
 * NameNode, trying every one once, and otherwise does not retry: that is for the caller, as is the
 * commit protocol. Paths are absolute and not encoded.
 */
#pragma once

#include "base/buf.h"
#include "base/cli.h"

/* A zeroed one holds the defaults. */
struct store_options {
	const char *user, *proxy_user;
	bool kerberos;
	const char *keytab, *principal, *token_file, *password_file;
	const char *ca_file, *cert_file, *key_file;
	uint64_t replication, block_size;
	const char *permission;
	int64_t timeout;
};

/* Rows for the program's option table. */
/* clang-format off */
#define STORE_CLI_OPTIONS(o) \
	CLI_TEXT('u', "user", "NAME", &(o)->user, \
		 "write to HDFS as NAME ($HADOOP_USER_NAME, or your login name)"), \
	CLI_TEXT(0, "proxy-user", "NAME", &(o)->proxy_user, "act on behalf of NAME"), \
	CLI_FLAG(0, "kerberos", &(o)->kerberos, "log in with the ticket cache (when asked to)"), \
	CLI_TEXT(0, "keytab", "FILE", &(o)->keytab, "get and renew Kerberos tickets from FILE"), \
	CLI_TEXT(0, "principal", "NAME", &(o)->principal, "who to be with --keytab (its first entry)"), \
	CLI_TEXT(0, "token-file", "FILE", &(o)->token_file, "log in with this delegation token"), \
	CLI_TEXT(0, "password-file", "FILE", &(o)->password_file, \
		 "log in to a gateway with --user and this password"), \
	CLI_TEXT(0, "tls-ca", "FILE", &(o)->ca_file, "trust these certificate authorities"), \
	CLI_TEXT(0, "tls-cert", "FILE", &(o)->cert_file, "show this client certificate"), \
	CLI_TEXT(0, "tls-key", "FILE", &(o)->key_file, "the private key for --tls-cert"), \
	CLI_NUMBER(0, "replication", &(o)->replication, "copies of each block (the cluster's)"), \
	CLI_SIZE(0, "block-size", &(o)->block_size, "HDFS block size (the cluster's)"), \
	CLI_TEXT(0, "permission", "OCTAL", &(o)->permission, "mode of files on HDFS (644)"), \
	CLI_DURATION(0, "timeout", &(o)->timeout, "abandon a request that is stuck this long (60s)")
/* clang-format on */

/*
 * Splits a DEST that is a URL into the cluster's address, such as "webhdfs://nn1:9870,nn2:9870",
 * which the caller frees, and *path, which points into dest (or is "/"). Returns NULL, with *path
 * set to dest, for a local path. A URL that cannot be used is a usage error.
 */
char *store_split(const char *dest, const char **path);

/*
 * address is from store_split, in this run or an earlier one; options must outlive the store.
 * Nothing is sent yet. Unusable options or site files end the process.
 */
struct store *store_open(const char *address, const struct store_options *options);
void store_close(struct store *store);

/* From any thread: operations under way end within a second or so, and later ones fail at once. */
void store_abort(struct store *store);

enum store_outcome {
	STORE_DONE,
	STORE_ABSENT,   /* not done: there is no such file */
	STORE_REFUSED,  /* not done, and this request will not take effect later */
	STORE_IN_DOUBT, /* it may have been done in whole or part, or may yet be */
};

/* Filled in for every outcome but STORE_DONE. */
struct store_error {
	bool bad_path;   /* the cluster will never take this path, as things stand */
	char text[1024]; /* the action, the path, the cause and the remedy; no secrets */
};

struct store_file {
	uint64_t length;
	uint64_t id;      /* survives a rename; 0 if the server does not tell */
	int64_t modified; /* by the NameNode's clock */
	bool is_directory;
};

/*
 * Makes a new file, and any missing parents, from the first length bytes of fd, synced to the
 * DataNodes' disks. It never overwrites. The file is then looked up: STORE_DONE means that it has
 * the right length, and fills in *file. After STORE_IN_DOUBT, delete the name and never reuse it;
 * after STORE_REFUSED this request has left nothing there. A name that is taken is in doubt too, so
 * write only to names that are yours alone, and rename.
 */
enum store_outcome store_upload(struct store *store, const char *path, int fd, uint64_t length,
                                struct store_file *file, struct store_error *error);

/* The same for a few bytes in memory, or none. */
enum store_outcome store_put(struct store *store, const char *path, struct span bytes,
                             struct store_file *file, struct store_error *error);

/*
 * Adds length bytes of fd, from offset, to a file that is offset bytes long, and checks the new
 * length. HDFS cannot be asked to sync an append.
 */
enum store_outcome store_append(struct store *store, const char *path, int fd, uint64_t offset,
                                uint64_t length, struct store_error *error);

enum store_outcome store_stat(struct store *store, const char *path, struct store_file *file,
                              struct store_error *error);

/*
 * Never overwrites. STORE_ABSENT is HDFS's "false", which it says alike when from is missing (as
 * after an earlier try that worked), when to exists and when to's parent is missing. If to is a
 * directory the file moves into it. So whatever the outcome, look at both names.
 */
enum store_outcome store_rename(struct store *store, const char *from, const char *to,
                                struct store_error *error);

/*
 * Sets a file's modification time to what store_stat gave. STORE_DONE proves that the NameNode is
 * active and has synced every earlier change, such as a rename whose answer was lost.
 */
enum store_outcome store_confirm(struct store *store, const char *path,
                                 const struct store_file *file, struct store_error *error);

/* A file or an empty directory. STORE_ABSENT if there was none. */
enum store_outcome store_delete(struct store *store, const char *path, struct store_error *error);

/* Calls each for every entry of a directory, in order of name. It may use the store. */
enum store_outcome store_list(struct store *store, const char *path,
                              void (*each)(const char *name, const struct store_file *file,
                                           void *arg),
                              void *arg, struct store_error *error);
