#include "base/stats.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/clock.h"

static struct stats unpublished;
struct stats *stats = &unpublished;

/* Being watched is never worth failing for, so trouble here leaves the counters private. */
void stats_publish(void)
{
	int fd = memfd_create(STATS_NAME, MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, sizeof(*stats)) < 0)
		return;

	struct stats *page = mmap(NULL, sizeof(*stats), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return;
	*page = *stats;
	stats = page;
	snprintf(stats->program, sizeof(stats->program), "%s", diag_program);
	stats->started = clock_wall();
	stats->version = STATS_VERSION;
}

uint64_t *stats_counter(const char *name, bool alarming)
{
	for (size_t i = 0; i < stats->counter_count; i++)
		if (!strcmp(stats->counters[i].name, name))
			return &stats->counters[i].value;
	if (stats->counter_count == STATS_COUNTERS)
		die(STATUS_BUG, "no room for the counter '%s'", name);

	struct stats_counter *c = &stats->counters[stats->counter_count++];

	snprintf(c->name, sizeof(c->name), "%s", name);
	c->alarming = alarming;
	return &c->value;
}

void stats_set_error(const char *text)
{
	snprintf(stats->error, sizeof(stats->error), "%.*s", (int)sizeof(stats->error) - 1, text);
	stats->error_time = clock_wall();
}

static void add_count(struct buf *line, uint64_t value, const char *name)
{
	if (value)
		buf_printf(line, ", %" PRIu64 " %s", value, name);
}

void stats_summary(void)
{
	struct buf line = { 0 };
	bool wanted = diag_verbose || stats->rejected;

	buf_printf(&line, "%" PRIu64 " in, %" PRIu64 " out", stats->in, stats->out);
	add_count(&line, stats->dropped, "dropped");
	add_count(&line, stats->rejected, "rejected");
	for (size_t i = 0; i < stats->counter_count; i++) {
		const struct stats_counter *c = &stats->counters[i];

		add_count(&line, c->value, c->name);
		wanted |= c->alarming && c->value;
	}
	if (wanted)
		diag_note("%s", buf_text(&line));
	buf_free(&line);
}
