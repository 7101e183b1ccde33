#include "growth.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/stats.h"
#include "disk/file.h"
#include "naming.h"
#include "settings.h"

/* Other files are opened for each write. Some descriptors are left for everything else. */
#define DESCRIPTORS_KEPT 768
#define DESCRIPTORS_LEFT 256

/* Blocks are smaller, the more pieces share the memory. */
#define LARGEST_BLOCK (64 * KIB)
#define SMALLEST_BLOCK (4 * KIB)
#define SHARED_MEMORY (6 * MIB)

/* Thousands of pieces take more than that, at the smallest block each. */
#define BUFFER_LIMIT (40 * MIB)
#define LIMIT_PER_PIECE KIB

/* Write-back starts after so many blocks, so that a checkpoint finds little left to wait for. */
#define WRITE_BACK_BLOCKS 16
#define WRITE_BACK_LEAST (256 * KIB)

/* A longer record is written whole, instead of being kept while it straddles two blocks. */
#define LONGEST_KEPT (16 * KIB)

/*
 * A file that holds space for the day when the disk is full. Without it the records in memory could
 * not be written, so there could be no checkpoint, and nothing could be published to make room.
 */
#define BALLAST_NAME "ballast"
#define BALLAST_SIZE (16 * MIB)

static void (*stall)(const struct retry *trouble);
static size_t descriptors, descriptors_kept;
static size_t growing, block;
static uint64_t staged_bytes;

static struct {
	const char *folder; /* where staging is, once there has been some */
	bool held;
	int64_t try_at;
} ballast;

static void drop_ballast(const char *folder)
{
	char *path = xprintf("%s/" BALLAST_NAME, folder);

	unlink(path);
	free(path);
	ballast.held = false;
}

static bool make_ballast(void)
{
	char *path = xprintf("%s/" BALLAST_NAME, ballast.folder);
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, PRIVATE_FILE);

	/* Where space cannot be reserved at all, there is no more to be done. */
	bool made = (fd >= 0 && fallocate(fd, 0, 0, BALLAST_SIZE) == 0) || !file_disk_full();

	io_close(&fd);
	if (!made)
		unlink(path);
	free(path);
	return made;
}

uint64_t growth_staging_limit(uint64_t staged)
{
	uint64_t limit = settings.max_staged ? settings.max_staged : UINT64_MAX;

	if (!growth_is_cramped())
		return limit;

	/* A spool on the same disk can take the room at any moment, so it is asked each time. */
	uint64_t room = file_free_space(ballast.folder);

	if (room >= 2 * BALLAST_SIZE && clock_now() >= ballast.try_at) {
		ballast.try_at = clock_now() + SECOND;
		ballast.held = make_ballast();
	}

	uint64_t share = (room + staged < BALLAST_SIZE ? room + staged : BALLAST_SIZE) / 2 + 1;

	return !ballast.held && share < limit ? share : limit;
}

bool growth_is_cramped(void)
{
	return ballast.folder && !ballast.held;
}

size_t growth_buffer_limit(void)
{
	return (ballast.folder ? BALLAST_SIZE / 2 : BUFFER_LIMIT) + LIMIT_PER_PIECE * growing;
}

uint64_t growth_staged(void)
{
	return staged_bytes;
}

void growth_init(void (*stall_fn)(const struct retry *trouble))
{
	size_t limit = (size_t)sysconf(_SC_OPEN_MAX);

	descriptors_kept = limit < 2 * DESCRIPTORS_LEFT ? limit / 4 : limit - DESCRIPTORS_LEFT;
	if (descriptors_kept > DESCRIPTORS_KEPT)
		descriptors_kept = DESCRIPTORS_KEPT;
	stall = stall_fn;
}

void growth_close(void)
{
	for (struct state *s = states; s; s = s->next)
		drop_ballast(s->folder);
}

static void fit_block(void)
{
	for (block = LARGEST_BLOCK; block > SMALLEST_BLOCK && block * growing > SHARED_MEMORY;)
		block /= 2;
}

void growth_start(struct growth *g, struct piece *p)
{
	growing++;
	fit_block();
	*g = (struct growth){ .piece = p, .fd = -1 };
	p->staged = p->place->store || !encoder_is_plain(p->encoding);
	if (p->staged)
		ballast.folder = p->state->folder;
	else
		naming_next_temp(p, true);
}

static char *path_of(const struct growth *g)
{
	return g->piece->staged ? piece_staged_path(g->piece) : xstrdup(g->piece->temp);
}

static void let_go(struct growth *g)
{
	descriptors -= g->fd >= 0;
	io_close(&g->fd);
}

static int create_staged(const char *path)
{
	return open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, PRIVATE_FILE);
}

static int create_in_dest(struct piece *p)
{
	static bool base_made;
	char *base = xprintf("%.*s/", (int)p->base_len, p->path);

	/* Checkpoints sync the folders below the base. */
	base_made = base_made || file_make_folders(base, 0777) == 0;
	free(base);

	int fd = base_made ? place_create(p->temp) : -1;

	p->temp_unused = fd < 0;
	return fd;
}

static void start_again(struct growth *g, const char *path)
{
	diag_warn("'%s' was removed while it was growing, and %" PRIu64 " records with it", path,
	          g->written_records);
	*stats_counter("lost", true) += g->written_records;
	staged_bytes -= g->piece->staged ? g->written : 0;
	g->records -= g->written_records;
	g->written = g->written_records = g->sent_to_disk = g->ahead = 0;
	g->exists = g->name_synced = false;
}

static bool take_hold(struct growth *g)
{
	if (g->fd >= 0)
		return true;

	char *path = path_of(g);

	if (g->exists && (g->fd = open(path, O_RDWR | O_CLOEXEC)) < 0 && errno == ENOENT)
		start_again(g, path);
	if (!g->exists)
		g->fd = g->piece->staged ? create_staged(path) : create_in_dest(g->piece);
	free(path);
	if (g->fd < 0)
		return false;
	descriptors++;
	g->exists = true;
	return true;
}

/* Until the next checkpoint the journal still names the old copy, so that stays where it is. */
static bool move_to_staging(struct growth *g)
{
	struct piece *p = g->piece;

	if (g->written && (!take_hold(g) || file_free_space(p->state->folder) < g->written))
		return false;

	char *path = piece_staged_path(p);
	int fd = create_staged(path);

	if (fd >= 0 && g->written &&
	    encoder_run((struct encoding){ 0 }, g->fd, g->written, fd) < 0) {
		io_close(&fd);
		unlink(path);
	}
	free(path);
	if (fd < 0)
		return false;
	let_go(g);
	descriptors++;
	staged_bytes += p->staged ? 0 : g->written;
	ballast.folder = p->state->folder;
	p->staged = g->exists = true;
	g->name_synced = false;
	g->sent_to_disk = g->ahead = 0;
	g->fd = fd;
	return true;
}

static void recover_from_failed_write(struct growth *g, struct retry *trouble)
{
	static struct retry dest_trouble;
	struct piece *p = g->piece;
	bool full = file_disk_full();
	int cause = errno;

	if (!p->staged && move_to_staging(g)) {
		retry_failed(&dest_trouble,
		             "cannot write in '%.*s': %s; keeping the records in '%s'",
		             SPAN_ARGS(piece_folder(p)), strerror(cause), p->state->folder);
	} else if (full && ballast.held) {
		drop_ballast(ballast.folder);
		ballast.try_at = clock_now() + SECOND;
	} else {
		char *path = path_of(g);

		retry_failed(trouble, "cannot write '%s': %s", path, strerror(cause));
		free(path);
		stall(trouble);
	}
}

/* Writes the first len pending bytes. The last kept bytes, a record or none, stay pending. */
static void write_pending(struct growth *g, size_t len, size_t kept)
{
	struct retry trouble = { 0 };
	size_t whole = g->pending.len - kept;

	while (!take_hold(g) || io_write_at(g->fd, g->pending.data + g->ahead, len - g->ahead,
	                                    g->written + g->ahead) < 0)
		recover_from_failed_write(g, &trouble);
	retry_succeeded(&trouble);
	staged_bytes += g->piece->staged ? whole : 0;
	g->written += whole;
	g->written_records = g->records - (kept != 0);
	g->ahead = len - whole;
	buf_drop(&g->pending, whole);

	uint64_t step = block * WRITE_BACK_BLOCKS;

	step = step > WRITE_BACK_LEAST ? step : WRITE_BACK_LEAST;

	uint64_t whole_steps = (g->written + g->ahead) / step * step;

	if (whole_steps > g->sent_to_disk) {
		sync_file_range(g->fd, (off_t)g->sent_to_disk,
		                (off_t)(whole_steps - g->sent_to_disk), SYNC_FILE_RANGE_WRITE);
		g->sent_to_disk = whole_steps;
	}
	if (descriptors > descriptors_kept)
		let_go(g);
}

bool growth_fills_block(const struct growth *g)
{
	return ((g->written + g->ahead) ^ (g->written + g->pending.len)) >= block;
}

void growth_write_blocks(struct growth *g, size_t last_len)
{
	size_t beyond = (g->written + g->pending.len) & (block - 1);

	if (beyond && beyond < last_len && last_len <= LONGEST_KEPT)
		write_pending(g, g->pending.len - beyond, last_len);
	else
		write_pending(g, g->pending.len, 0);
}

void growth_flush(struct growth *g)
{
	if (g->pending.len)
		write_pending(g, g->pending.len, 0);
}

void growth_prepare_sync(struct growth *g, struct syncset *set)
{
	struct piece *p = g->piece;
	struct stat st;

	growth_flush(g);

	/* Someone has cleared DEST out, but the descriptor still leads to the records. */
	if (!p->staged && g->fd >= 0 && fstat(g->fd, &st) == 0 && !st.st_nlink)
		move_to_staging(g);
	if (g->name_synced && g->synced == g->written)
		return;

	char *path = path_of(g);

	g->synced = g->written;
	syncset_add_file(set, path, g->fd);
	if (!g->name_synced)
		syncset_add_parents(set, path, p->staged ? strlen(p->state->folder) : p->base_len);
	g->name_synced = true;
	free(path);
}

void growth_end(struct growth *g)
{
	staged_bytes -= g->piece->staged ? g->written : 0;
	let_go(g);
	buf_free(&g->pending);
	growing--;
	fit_block();
}
