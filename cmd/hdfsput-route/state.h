/*
 * A state folder: the journal, and the staged files that it names.
 *
 * The journal holds an entry for each piece, which is a file on its way to being published; the
 * upstream token of each stream; and the sum of what is owed. A piece's length is committed
 *together with the tokens, after its bytes have been synced, so bytes past that length are never
 *published: they will be sent again. A piece's temporary name is committed before anything has that
 *name.
 *
 *	phase	its bytes are			after a crash
 *	OPEN	growing				it is closed at the journalled length
 *	CLOSED	complete			a staged one is uploaded under a new temporary name
 *	READY	complete under the temporary	it is renamed, unless that has been done
 *	RENAMED	published			only its command is run again
 *
 * The entry goes once the rename is durable, and the staged file after it.
 */
#pragma once

#include <pthread.h>

#include "disk/home.h"
#include "disk/journal.h"
#include "flow/mark.h"
#include "place.h"

struct state {
	struct state *next;
	char *folder;
	bool damaged; /* the journal may be behind what was acknowledged */

	/* Held from a change to its commit, and for the fields of a piece that two threads share.
	 */
	pthread_mutex_t lock;
	struct journal *journal;
	struct owed owed;
};

/* Journals hold these values. */
enum phase {
	PHASE_OPEN,
	PHASE_CLOSED,
	PHASE_READY,
	PHASE_RENAMED
};

struct piece {
	uint64_t id; /* microseconds since the epoch, and never repeated in a state folder */
	struct place *place;
	char *path;
	uint32_t base_len, stem_len; /* where the base and the route end in path */
	struct encoding encoding;
	enum phase phase;
	bool staged; /* it grows in the state folder, not under its temporary name */
	uint64_t length, records;
	int64_t bucket_end; /* the event time at which its folder is left behind, for markers; or 0
	                     */
	uint32_t attempt;
	char *temp;             /* or NULL */
	struct store_file sent; /* from READY on: what temp holds */

	/* The rest is not journalled. */
	struct state *state;
	bool inherited;   /* from an earlier run */
	bool temp_unused; /* nothing has, or can come to have, the name temp */
	struct delivery *delivery;
};

/* The first byte of a key says what it is for. "owed" and "last" have theirs to themselves. */
enum key_kind {
	KEY_PIECE = 'p',
	KEY_TOKEN = 't',
	KEY_DEAD_NAME = 'd',
	KEY_BUCKET = 'b',
};

/* Every open one. */
extern struct state *states;

/*
 * Locks and returns the state folder for a head with this home, or with none. Each piece that an
 * earlier run left there, or in a slot that nobody is using, is passed to found, oldest first.
 */
struct state *state_open(const char *home, void (*found)(struct piece *p));
void state_close_all(void);

void state_lock(struct state *s);
void state_unlock(struct state *s);

/* Takes the lock. Changes by several threads share one sync. */
void state_commit(struct state *s);

/* Takes the lock. */
bool state_get_token(struct state *s, uint64_t stream, struct token *token);

/* Under the lock. An empty token is forgotten. */
void state_put_token(struct state *s, uint64_t stream, const struct token *token);

/* A key for something at a place, and the two parts of such a key. */
void state_place_key(struct buf *key, enum key_kind kind, const struct place *place,
                     struct span path);
struct place *state_split_key(struct span key, const char **path);

/* It has only an id and an encoding, and is not in the journal yet. */
struct piece *piece_new(struct state *s);
void piece_free(struct piece *p);

/* Under the lock. */
void piece_resize(struct piece *p, uint64_t length, uint64_t records);
void piece_save(struct piece *p);
void piece_forget(struct piece *p);

/* The local file in which it is staged, to be freed. */
char *piece_staged_path(const struct piece *p);

/* By clock_wall. */
static inline int64_t piece_begun(const struct piece *p)
{
	return (int64_t)(p->id / 1000);
}

/* With no slash at its end. */
static inline struct span piece_folder(const struct piece *p)
{
	return span_between(p->path, strrchr(p->path, '/'));
}
