#include "flow/behind.h"

#include <errno.h>

#include "base/helper.h"
#include "base/io.h"

static struct helper *helper;

static struct {
	int fd, error;
	struct span bytes;
} job;

static void run(void *arg)
{
	(void)arg;
	job.error = io_write(job.fd, job.bytes.data, job.bytes.len) < 0 ? errno : 0;
}

void behind_write(int fd, struct span bytes)
{
	behind_finish();
	if (!helper)
		helper = helper_open();
	job.fd = fd;
	job.bytes = bytes;
	diag_last_act = behind_finish;
	helper_start(helper, run, NULL);
}

size_t behind_unfinished(void)
{
	return job.bytes.len;
}

void behind_finish(void)
{
	if (!job.bytes.len)
		return;
	helper_done(helper, true);
	job.bytes.len = 0;
	errno = job.error;
	if (errno)
		die(STATUS_IO, "cannot write the output: %m");
}

void behind_close(void)
{
	behind_finish();
	helper_close(helper);
	helper = NULL;
}
