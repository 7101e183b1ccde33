/*
 * Spool segments and journals. Random bytes never pass a checksum, so the input says what to store
 * and how to damage it. The files are made in the current folder.
 */
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../cmd/spool/scan.h"
#include "base/hash.h"
#include "base/io.h"
#include "disk/file.h"
#include "disk/journal.h"
#include "fuzz.h"

#define FRAMES_MAX 8
#define COMMITS_MAX 8

static void write_file(const char *path, struct span bytes)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, PRIVATE_FILE);

	REQUIRE(fd >= 0 && !io_write(fd, bytes.data, bytes.len));
	close(fd);
}

static size_t remove_files(const char *pattern)
{
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);

	size_t count = found.gl_pathc;

	for (size_t i = 0; i < count; i++)
		unlink(found.gl_pathv[i]);
	globfree(&found);
	return count;
}

/* Spares the version line, since a file of another version is rightly refused. */
static void damage(struct buf *file, size_t spared, struct wire *w)
{
	for (uint64_t count = wire_get(w, 1) % 4; count && file->len > spared; count--) {
		uint64_t kind = wire_get(w, 1) % 4;
		size_t at = spared + wire_get(w, 3) % (file->len - spared);
		size_t len = wire_get(w, 2) % (file->len - at + 1);

		if (kind == 0)
			file->data[at] = (char)(file->data[at] ^ 1 << len % 8);
		else if (kind == 1)
			memset(file->data + at, 0, len);
		else if (kind == 2)
			memmove(file->data + at, file->data + wire_get(w, 3) % (file->len - len),
			        len);
		else
			file->len = at;
	}
}

/* With its checksums made right, nonsense reaches the code behind them. */
static void check_forged_frame(struct span input)
{
	struct buf bytes = { 0 }, lines = { 0 };
	struct frame f;

	if (input.len < FRAME_HEADER)
		return;
	buf_add(&bytes, input.data, FRAME_HEADER - 16);

	struct span body = span_skip(input, FRAME_HEADER);

	wire_add(&bytes, hash_of(body, 0), 8);
	wire_add(&bytes, hash_of(buf_span(&bytes), 0), 8);
	if (frame_parse(&f, buf_span(&bytes), 0, 0) && frame_accept(&f, body) && f.plain_len < MIB)
		REQUIRE(frame_unpack(&f, body, &lines) ? lines.len == f.plain_len : !lines.len);
	buf_free(&bytes);
	buf_free(&lines);
}

/* Every frame that the damage missed is delivered, in order, and nothing else is. */
void fuzz_segment(struct span input)
{
	struct wire w = { .rest = input };
	struct buf file = { 0 }, packed = { 0 }, got = { 0 };
	struct span lines[FRAMES_MAX];
	struct frame frames[FRAMES_MAX], f;
	struct place start = { .segment = 1, .offset = SEGMENT_START }, end = start;
	size_t count = wire_get(&w, 1) % FRAMES_MAX + 1;
	bool harmed = false;
	struct scan scan;

	check_forged_frame(input);
	remove_files("damaged/*");
	file_add_version(&file, SPOOL_KIND, SPOOL_VERSION);
	for (size_t i = 0; i < count; i++) {
		frames[i] = (struct frame){ .records = 1, .token = token_of(fuzz_piece(&w)) };
		lines[i] = fuzz_piece(&w);
		frame_pack(&frames[i], end, lines[i], &packed);
		buf_add_span(&file, buf_span(&packed));
		end = frames[i].end;
	}
	struct span whole = fuzz_copy(buf_span(&file));
	char *path = segment_path(".", 1);

	damage(&file, SEGMENT_START, &w);
	write_file(path, buf_span(&file));
	scan_open(&scan, ".", start);
	for (size_t i = 0; i < count; i++) {
		struct place at = frames[i].end;

		if (at.offset > file.len || memcmp(whole.data + at.start, file.data + at.start,
		                                   at.offset - at.start) != 0) {
			harmed = true;
			continue;
		}
		got.len = 0;
		do
			REQUIRE(scan_peek(&scan, end, &f));
		while (!scan_take(&scan, &f, &got));
		REQUIRE(f.end.check == at.check && span_equal(buf_span(&got), lines[i]));
		REQUIRE(span_equal(token_span(&f.token), token_span(&frames[i].token)));
		REQUIRE(place_check(".", at) == PLACE_TRUE);
	}
	while (scan_peek(&scan, end, &f))
		REQUIRE(!scan_take(&scan, &f, &got));
	REQUIRE(harmed == (scan.faults > 0) && harmed == (remove_files("damaged/*") > 0));
	scan_close(&scan);
	free(path);
	free((void *)whole.data);
	buf_free(&file);
	buf_free(&packed);
	buf_free(&got);
}

static uint64_t digest_of(const struct journal *j)
{
	uint64_t sum = 0;

	MAP_EACH(e, journal_entries(j))
		sum += hash_of(*(struct span *)e->value, hash_of(e->key, 0));
	return sum;
}

/* Values may be large, so that the journal changes halves and grows. */
static void change_journal(struct journal *j, struct wire *w)
{
	struct buf value = { 0 };
	struct span key = fuzz_piece(w);
	uint64_t choice = wire_get(w, 1);

	buf_add_span(&value, fuzz_piece(w));
	for (uint64_t doublings = choice % 10; doublings; doublings--) {
		buf_room(&value, value.len);
		buf_add_span(&value, buf_span(&value));
	}
	if (choice < 200)
		journal_put(j, key, buf_span(&value));
	else
		journal_remove(j, key);
	buf_free(&value);
}

static void damage_file(const char *path, struct wire *w)
{
	struct buf file = { 0 };

	REQUIRE(!io_read_file(path, &file, GIB));
	damage(&file, strlen("penstock fuzz 1\n"), w);
	write_file(path, buf_span(&file));
	buf_free(&file);
}

/* Damage to one copy costs nothing. Damage to both leaves a state that was once committed. */
void fuzz_journal(struct span input)
{
	struct wire w = { .rest = input };
	uint64_t states[COMMITS_MAX + 1] = { 0 };
	uint64_t victims = wire_get(&w, 1) % 4;
	size_t last = wire_get(&w, 1) % COMMITS_MAX + 1;

	remove_files("journal*");

	struct journal *j = journal_open("journal", "fuzz", 1);

	for (size_t i = 1; i <= last; i++) {
		change_journal(j, &w);
		change_journal(j, &w);
		journal_commit(j);
		states[i] = digest_of(j);
	}
	journal_close(j);
	if (victims & 1)
		damage_file("journal", &w);
	if (victims & 2)
		damage_file("journal.copy", &w);

	j = journal_open("journal", "fuzz", 1);
	while (victims == 3 && last && digest_of(j) != states[last])
		last--;
	REQUIRE(digest_of(j) == states[last]);

	/* Whatever was recovered, the next commit lasts. */
	journal_put(j, SPAN("after"), input);
	journal_commit(j);

	uint64_t next = digest_of(j);

	journal_close(j);
	j = journal_open("journal", "fuzz", 1);
	REQUIRE(digest_of(j) == next);
	journal_close(j);
}
