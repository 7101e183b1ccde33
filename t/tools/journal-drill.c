/*
 * journal-drill: check that a journal keeps its newest whole state through torn writes and damage.
 *
 * usage: journal-drill [fill PATH | dump PATH]; with no operands it tests, in the current folder.
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "disk/journal.h"

#define EXPECT(truth) ((truth) ? (void)0 : die(STATUS_BUG, "line %d: %s", __LINE__, #truth))
#define KIND "test"
#define OWN "j"
#define SPARE "j.copy"
#define KEYS 7
#define SECTOR 512

static void describe(const struct journal *j, struct buf *out)
{
	struct span value;

	out->len = 0;
	for (const char *key = "abcdefg"; *key; key++)
		if (journal_get(j, MAP_KEY(*key), &value))
			buf_printf(out, "%c=%.*s\n", *key, SPAN_ARGS(value));
}

/* Commit n changes two keys and removes a third. */
static void commit(struct journal *j, int n, int width)
{
	char *value = xprintf("%0*d", width, n);
	char keys[] = { 'a' + n % KEYS, 'a' + (n + 2) % KEYS, 'a' + (n + 3) % KEYS };

	journal_put(j, MAP_KEY(keys[0]), span_of(value));
	journal_put(j, MAP_KEY(keys[1]), span_of(n % 2 ? value : ""));
	journal_remove(j, MAP_KEY(keys[2]));
	journal_commit(j);
	free(value);
}

static void load(const char *path, struct buf *out)
{
	out->len = 0;
	EXPECT(!io_read_file(path, out, GIB));
}

static void store(const char *path, struct buf *bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0600);

	EXPECT(fd >= 0 && !io_write(fd, bytes->data, bytes->len) &&
	       !ftruncate(fd, (off_t)bytes->len));
	close(fd);
}

static bool holds(const struct journal *j, struct buf *state)
{
	static struct buf found;

	describe(j, &found);
	return span_equal(buf_span(&found), buf_span(state));
}

/* Whatever was found, the next commit must stick. */
static void expect_usable(struct journal *j)
{
	static struct buf state;

	commit(j, 9999, 1);
	describe(j, &state);
	journal_close(j);
	unlink(SPARE);
	j = journal_open(OWN, KIND, 1);
	EXPECT(holds(j, &state) && !journal_damaged(j));
	journal_close(j);
}

static struct journal *fresh(int commits)
{
	unlink(OWN);

	struct journal *j = journal_open(OWN, KIND, 1);

	EXPECT(!journal_entries(j)->count && !journal_damaged(j));
	for (int n = 0; n < commits; n++)
		commit(j, n, 1);
	return j;
}

static void test_growth_and_peeking(void)
{
	static struct buf state;
	struct journal *j = fresh(0);

	EXPECT(!journal_try_open(OWN, KIND, 1) && !journal_peek("absent", KIND, 1));
	for (int n = 0; n < 60; n++) {
		commit(j, n, n * n * 30);
		describe(j, &state);

		struct journal *seen = journal_peek(OWN, KIND, 1);

		EXPECT(holds(seen, &state));
		journal_close(seen);
	}
	journal_put(j, SPAN("a"), SPAN("not committed"));
	journal_close(j);
	j = journal_try_open(OWN, KIND, 1);
	EXPECT(holds(j, &state));
	expect_usable(j);
}

/* The commit after so many loses each of its sectors in turn, and all from there on. */
static void test_torn(int commits, int width)
{
	static struct buf old_file, new_file, torn, old_state, new_state;
	struct journal *j = fresh(commits);
	int tears = 0;

	describe(j, &old_state);
	load(OWN, &old_file);
	commit(j, 1, width);
	describe(j, &new_state);
	load(OWN, &new_file);
	journal_close(j);
	store(SPARE, &old_file);
	j = journal_open(OWN, KIND, 1);
	EXPECT(holds(j, &new_state) && !journal_damaged(j));
	journal_close(j);

	size_t old_len = old_file.len;

	memset(buf_room(&old_file, new_file.len), 0, new_file.len);
	for (size_t at = 0; at < new_file.len && tears < 6; at += SECTOR) {
		if (!memcmp(old_file.data + at, new_file.data + at, SECTOR))
			continue;
		torn.len = 0;
		buf_add_span(&torn, buf_span(&new_file));
		memcpy(torn.data + at, old_file.data + at, tears++ % 2 ? torn.len - at : SECTOR);
		store(OWN, &torn);
		old_file.len = old_len;
		store(SPARE, &old_file);
		j = journal_open(OWN, KIND, 1);
		EXPECT(holds(j, &old_state) && !journal_damaged(j));
		expect_usable(j);
	}
	EXPECT(tears);
}

enum harm {
	FLIP,
	ZERO,
	CUT
};

static void test_damage(enum harm harm, size_t at, bool both)
{
	static struct buf file, state;
	struct journal *j = fresh(5);

	describe(j, &state);
	journal_close(j);
	load(OWN, &file);
	if (harm == FLIP)
		file.data[at] ^= 4;
	else if (harm == ZERO)
		memset(file.data + at, 0, SECTOR);
	else
		file.len = at;
	store(OWN, &file);
	if (both)
		store(SPARE, &file);
	j = journal_open(OWN, KIND, 1);
	EXPECT(journal_damaged(j) == both && holds(j, &state) == !both);
	expect_usable(j);
}

int main(int argc, char **argv)
{
	static struct buf state;

	if (argc == 3) {
		struct journal *j = journal_open(argv[2], KIND, 1);

		for (int n = 0; !strcmp(argv[1], "fill") && n < 200; n++)
			commit(j, n, 1);
		describe(j, &state);
		fputs(buf_text(&state), stdout);
		journal_close(j);
		return 0;
	}
	test_growth_and_peeking();
	test_torn(3, 700);    /* an appended frame */
	test_torn(126, 700);  /* a snapshot in the other half */
	test_torn(3, 100000); /* a snapshot that makes the file grow */

	/* The id, the snapshot, and frames before the last, whose loss would look like a tear. */
	const size_t places[] = { SECTOR - 1, SECTOR + 2, 2 * SECTOR + 9, 4 * SECTOR + 24 };

	for (int both = 0; both < 2; both++) {
		for (size_t i = 0; i < COUNT_OF(places); i++)
			for (enum harm harm = FLIP; harm <= CUT; harm++)
				test_damage(harm,
				            harm == ZERO ? places[i] / SECTOR * SECTOR : places[i],
				            both);
		test_damage(CUT, 0, both);
	}
	test_damage(FLIP, 6 * SECTOR + 24, false);
	test_damage(FLIP, 0, false);
	return 0;
}
