#include "state.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/units.h"
#include "base/wire.h"
#include "disk/file.h"
#include "settings.h"

#define LAST_ID_KEY "last"
#define STAGED "staged-"
#define ORPHAN "orphan-"

struct state *states;
static uint64_t last_id;

struct number_key {
	char bytes[9];
};

static struct number_key number_key(enum key_kind kind, uint64_t number)
{
	struct number_key key = { { (char)kind } };
	uint64_t little = htole64(number);

	memcpy(key.bytes + 1, &little, sizeof(little));
	return key;
}

void state_place_key(struct buf *key, enum key_kind kind, const struct place *place,
                     struct span path)
{
	key->len = 0;
	buf_printf(key, "%c%s%c%.*s", kind, place->address, '\0', SPAN_ARGS(path));
}

struct place *state_split_key(struct span key, const char **path)
{
	struct span address = span_of(key.data + 1);

	*path = span_end(address) + 1;
	return place_of(address);
}

void state_lock(struct state *s)
{
	pthread_mutex_lock(&s->lock);
}

void state_unlock(struct state *s)
{
	pthread_mutex_unlock(&s->lock);
}

void state_commit(struct state *s)
{
	state_lock(s);
	journal_commit(s->journal);
	state_unlock(s);
}

bool state_get_token(struct state *s, uint64_t stream, struct token *token)
{
	struct number_key key = number_key(KEY_TOKEN, stream);
	struct span value;

	state_lock(s);

	bool held = journal_get(s->journal, MAP_KEY(key), &value);

	if (held)
		*token = token_of(value);
	state_unlock(s);
	return held;
}

void state_put_token(struct state *s, uint64_t stream, const struct token *token)
{
	struct number_key key = number_key(KEY_TOKEN, stream);

	if (token->len)
		journal_put(s->journal, MAP_KEY(key), token_span(token));
	else
		journal_remove(s->journal, MAP_KEY(key));
}

struct piece *piece_new(struct state *s)
{
	struct piece *p = xalloc(sizeof(*p));
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);

	uint64_t micros = (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;

	/* Names sort in the order of their records, even if the clock is set back. */
	last_id = micros > last_id ? micros : last_id + 1;
	*p = (struct piece){ .id = last_id, .state = s, .encoding = settings.encoding };
	return p;
}

void piece_free(struct piece *p)
{
	free(p->path);
	free(p->temp);
	free(p);
}

char *piece_staged_path(const struct piece *p)
{
	return xprintf("%s/" STAGED "%" PRIu64, p->state->folder, p->id);
}

static void count_owed(struct piece *p, uint64_t length, uint64_t records)
{
	struct owed *owed = &p->state->owed;

	owed->files += (uint64_t)(length != 0) - (p->length != 0);
	owed->records += records - p->records;
	owed->bytes += length - p->length;
	p->length = length;
	p->records = records;
}

void piece_resize(struct piece *p, uint64_t length, uint64_t records)
{
	struct state *s = p->state;

	count_owed(p, length, records);

	uint64_t owed[] = { htole64(s->owed.files), htole64(s->owed.records),
		            htole64(s->owed.bytes) };

	journal_put(s->journal, SPAN(SINK_OWED_KEY), MAP_KEY(owed));
}

static uint64_t saved_last_id(const struct state *s)
{
	struct wire w = { 0 };

	return journal_get(s->journal, SPAN(LAST_ID_KEY), &w.rest) ? wire_get(&w, 8) : 0;
}

static void save_last_id(struct state *s, uint64_t id)
{
	uint64_t little = htole64(id);

	journal_put(s->journal, SPAN(LAST_ID_KEY), MAP_KEY(little));
}

void piece_save(struct piece *p)
{
	struct number_key key = number_key(KEY_PIECE, p->id);
	size_t folder_len = piece_folder(p).len;
	struct buf value = { 0 };

	wire_add(&value, p->phase, 1);
	wire_add(&value, p->staged, 1);
	wire_add(&value, p->encoding.format, 1);
	wire_add(&value, p->encoding.codec, 1);
	wire_add(&value, p->length, 8);
	wire_add(&value, p->records, 8);
	wire_add(&value, p->sent.length, 8);
	wire_add(&value, p->sent.id, 8);
	wire_add(&value, (uint64_t)p->bucket_end, 8);
	wire_add(&value, p->attempt, 4);
	wire_add(&value, p->base_len, 4);
	wire_add(&value, p->stem_len, 4);
	wire_add_span(&value, span_of(p->place->address));
	wire_add_span(&value, span_of(p->path));
	wire_add_span(&value, span_of(p->temp ? p->temp + folder_len : ""));
	journal_put(p->state->journal, MAP_KEY(key), buf_span(&value));
	buf_free(&value);
	if (p->id > saved_last_id(p->state))
		save_last_id(p->state, p->id);
}

void piece_forget(struct piece *p)
{
	struct number_key key = number_key(KEY_PIECE, p->id);

	piece_resize(p, 0, 0);
	journal_remove(p->state->journal, MAP_KEY(key));
}

static struct piece *load_piece(struct state *s, struct span key, struct span value)
{
	struct piece *p = xalloc(sizeof(*p));
	struct wire w = { .rest = value };

	p->id = wire_get(&(struct wire){ .rest = span_skip(key, 1) }, 8);
	p->state = s;
	p->inherited = true;
	p->phase = (enum phase)wire_get(&w, 1);
	p->staged = wire_get(&w, 1);
	p->encoding.format = (enum encoder_format)wire_get(&w, 1);
	p->encoding.codec = (enum encoder_codec)wire_get(&w, 1);

	uint64_t length = wire_get(&w, 8);

	count_owed(p, length, wire_get(&w, 8));
	p->sent.length = wire_get(&w, 8);
	p->sent.id = wire_get(&w, 8);
	p->bucket_end = (int64_t)wire_get(&w, 8);
	p->attempt = (uint32_t)wire_get(&w, 4);
	p->base_len = (uint32_t)wire_get(&w, 4);
	p->stem_len = (uint32_t)wire_get(&w, 4);
	p->place = place_of(wire_span(&w));
	p->path = span_dup(wire_span(&w));

	struct span temp = wire_span(&w);

	if (w.failed || p->phase > PHASE_RENAMED || *p->path != '/' || p->base_len > p->stem_len ||
	    p->stem_len > strlen(p->path) || (!temp.len && !p->staged))
		die(STATUS_DATA, "the journal in '%s' has an entry that makes no sense", s->folder);
	if (temp.len)
		p->temp = xprintf("%.*s%.*s", SPAN_ARGS(piece_folder(p)), SPAN_ARGS(temp));
	return p;
}

static int by_id(const void *a, const void *b)
{
	const struct piece *first = *(struct piece *const *)a;
	const struct piece *second = *(struct piece *const *)b;

	return (first->id > second->id) - (first->id < second->id);
}

static void load_pieces(struct state *s, void (*found)(struct piece *p))
{
	const struct map *entries = journal_entries(s->journal);
	struct piece **pieces = xalloc((entries->count + 1) * sizeof(struct piece *));
	size_t count = 0;

	MAP_EACH(e, entries)
		if (*e->key.data == KEY_PIECE)
			pieces[count++] = load_piece(s, e->key, *(struct span *)e->value);
	if (s->owed.files)
		diag_note("resuming %" PRIu64 " files (%s) that an earlier run left in '%s'",
		          s->owed.files, units_size(s->owed.bytes).text, s->folder);
	qsort(pieces, count, sizeof(struct piece *), by_id);
	for (size_t i = 0; i < count; i++)
		found(pieces[i]);
	free(pieces);
}

static void set_aside(struct state *s, int folder, const char *name)
{
	char *aside = xprintf(ORPHAN "%s", name + strlen(STAGED));

	if (renameat(folder, name, folder, aside) < 0)
		die(STATUS_IO, "cannot rename '%s/%s': %m", s->folder, name);
	file_sync_folder(s->folder);
	diag_warn("the journal has lost track of the records in '%s/%s'; "
	          "they may be undelivered, so pipe them in again",
	          s->folder, aside);
	free(aside);
}

/* A staged file that a sound journal does not name is unacknowledged, or published. */
static void clear_unnamed(struct state *s)
{
	DIR *dir = opendir(s->folder);

	if (!dir)
		die(STATUS_IO, "cannot list '%s': %m", s->folder);
	for (struct dirent *e; (e = readdir(dir));) {
		struct span name = span_of(e->d_name);
		struct span value;
		uint64_t id;

		if (!span_starts(name, SPAN(STAGED)) ||
		    !units_parse_number(span_skip(name, strlen(STAGED)), &id))
			continue;

		struct number_key key = number_key(KEY_PIECE, id);

		if (journal_get(s->journal, MAP_KEY(key), &value))
			continue;
		if (s->damaged)
			set_aside(s, dirfd(dir), e->d_name);
		else
			unlinkat(dirfd(dir), e->d_name, 0);
	}
	closedir(dir);
}

static struct state *adopt_journal(char *folder, struct journal *journal,
                                   void (*found)(struct piece *p))
{
	struct state *s = xalloc(sizeof(*s));

	*s = (struct state){ .next = states, .folder = folder, .journal = journal };
	pthread_mutex_init(&s->lock, NULL);
	states = s;

	/* A journal gets an id before anything is staged, so one without is new, or was deleted. */
	uint64_t id = saved_last_id(s);

	s->damaged = !id || journal_damaged(journal);
	clear_unnamed(s);
	if (!id) {
		save_last_id(s, 1);
		journal_commit(journal);
	}
	if (id > last_id)
		last_id = id;
	load_pieces(s, found);
	return s;
}

static struct state *find_open(const char *folder)
{
	struct state *s = states;

	while (s && strcmp(s->folder, folder) != 0)
		s = s->next;
	return s;
}

static bool has_work(const struct journal *journal)
{
	MAP_EACH(e, journal_entries(journal))
		if (*e->key.data == KEY_PIECE || (*e->key.data == KEY_BUCKET && settings.marker))
			return true;
	return false;
}

enum claim {
	OR_DIE,
	IF_FREE,
	IF_ABANDONED
};

static struct state *open_folder(const char *name, enum claim claim, void (*found)(struct piece *p))
{
	char *folder = file_state_folder(name);
	char *path = xprintf("%s/" SINK_JOURNAL, folder);
	struct state *s = find_open(folder);
	struct journal *journal = NULL;

	if (!s)
		journal = (claim == OR_DIE ? journal_open : journal_try_open)(path, SINK_KIND,
		                                                              SINK_VERSION);
	free(path);
	if (journal && (claim != IF_ABANDONED || has_work(journal)))
		return adopt_journal(folder, journal, found);
	if (journal)
		journal_close(journal);
	free(folder);
	return s;
}

static struct state *open_slots(void (*found)(struct piece *p))
{
	char *home = home_default();
	struct state *own = NULL;

	for (unsigned slot = 0, more = true; more; slot++) {
		char *folder = xprintf("%s/" HOME_SINK "-%u", home, slot);

		if (!own)
			own = open_folder(folder, IF_FREE, found);
		else if ((more = access(folder, F_OK) == 0))
			open_folder(folder, IF_ABANDONED, found);
		free(folder);
	}
	free(home);
	return own;
}

struct state *state_open(const char *home, void (*found)(struct piece *p))
{
	if (!settings.state && !home)
		return open_slots(found);

	char *folder = settings.state ? xstrdup(settings.state) : xprintf("%s/" HOME_SINK, home);
	struct state *s = open_folder(folder, OR_DIE, found);

	free(folder);
	return s;
}

void state_close_all(void)
{
	for (struct state *s; (s = states);) {
		states = s->next;
		journal_close(s->journal);
		pthread_mutex_destroy(&s->lock);
		free(s->folder);
		free(s);
	}
}
