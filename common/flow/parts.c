#include "flow/parts.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/io.h"
#include "base/retry.h"
#include "disk/file.h"
#include "disk/home.h"

static int open_unnamed(const char *home)
{
	char *folder = home ? xstrdup(home) : home_default();
	char *path = xprintf("%s/.parts-XXXXXX", folder);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0 || unlink(path) < 0)
		die(STATUS_IO, "cannot make a file for a large batch in '%s': %m", folder);
	free(folder);
	free(path);
	return fd;
}

bool parts_keep(struct parts *p, const char *home, struct span lines, const struct mark *mark)
{
	struct retry retry = { 0 };

	if (p->fd < 0 && !(mark->flags & MARK_MORE))
		return false;
	if (p->fd < 0)
		p->fd = open_unnamed(home);
	while (io_write_at(p->fd, lines.data, lines.len, p->written) < 0) {
		if (!file_disk_full())
			die(STATUS_IO, "cannot set a large batch aside: %m");
		retry_failed(&retry, "cannot set a large batch aside: %m");
		retry_sleep(&retry);
	}
	retry_succeeded(&retry);
	p->written += lines.len;
	p->complete = !(mark->flags & MARK_MORE);
	queue_push(&p->held, &(struct part){ *mark, lines.len });
	return true;
}

bool parts_take(struct parts *p, struct buf *lines, struct mark *mark)
{
	struct part part;

	if (!p->complete || !queue_pop(&p->held, &part))
		return false;
	lines->len = 0;
	if (io_read_at(p->fd, lines, part.len, p->read) != (ssize_t)part.len)
		die(STATUS_IO, "cannot read back a large batch: %m");
	p->read += part.len;
	*mark = part.mark;
	if (!queue_count(&p->held))
		parts_free(p);
	return true;
}

void parts_free(struct parts *p)
{
	io_close(&p->fd);
	queue_free(&p->held);
	*p = PARTS_INIT;
}
