#include "base/progress.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/stats.h"
#include "base/units.h"

#define FIRST_DELAY 500
#define REDRAW 200
#define LONGEST_BAR 40
#define SHORTEST_BAR 8

static bool begun, drawn;
static int64_t began, next_draw;

/* A pager or a password prompt takes the terminal out of line mode, or turns its echo off. */
static bool terminal_is_free(void)
{
	struct termios mode;

	return tcgetpgrp(STDERR_FILENO) == getpgrp() && !tcgetattr(STDERR_FILENO, &mode) &&
	       (mode.c_lflag & ICANON) && (mode.c_lflag & ECHO);
}

static bool feeds_foreign_pipe(void)
{
	return stats->outputs[0].pipe && stats->outputs[0].state == JOINT_FOREIGN;
}

static int terminal_width(void)
{
	struct winsize size;

	return !ioctl(STDERR_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
}

static void draw(uint64_t done, uint64_t total, int64_t elapsed)
{
	double share = done < total ? (double)done / (double)total : 1;
	double rate = (double)done * SECOND / (double)elapsed;
	unsigned long left =
		share > 0 ? (unsigned long)((double)elapsed / share - (double)elapsed) : 0;
	int width = terminal_width() - 1; /* the last column would wrap */
	struct buf line = { 0 };
	char figures[128];

	left = (left + SECOND - 1) / SECOND;
	snprintf(figures, sizeof(figures), "%3d%% of %s %10s/s %3lu:%02lu left", (int)(share * 100),
	         units_size(total).text, units_size((uint64_t)rate).text, left / 60, left % 60);
	buf_printf(&line, "%s ", diag_program);

	int room = width - (int)(line.len + strlen("[] ") + strlen(figures));

	if (room >= SHORTEST_BAR) {
		room = room < LONGEST_BAR ? room : LONGEST_BAR;
		buf_add_byte(&line, '[');
		for (int i = 0; i < room; i++)
			buf_add_byte(&line, i < (int)(share * room) ? '#' : '.');
		buf_add_text(&line, "] ");
	}
	buf_add_text(&line, figures);
	if (line.len > (size_t)width)
		line.len = (size_t)width;
	/* The cursor rests in the first column, so that any stage's message replaces the bar. */
	buf_add_text(&line, DIAG_ERASE "\r");
	io_write(STDERR_FILENO, line.data, line.len);
	buf_free(&line);
	drawn = true;
}

void progress_show(uint64_t done, uint64_t total)
{
	int64_t now = clock_now();

	if (!begun) {
		begun = true;
		began = now;
		next_draw = diag_on_screen() && !isatty(STDOUT_FILENO) ? now + FIRST_DELAY : NEVER;
	}
	if (now < next_draw)
		return;
	next_draw = now + REDRAW;
	if (feeds_foreign_pipe())
		progress_end();
	else if (done && total && terminal_is_free())
		draw(done, total, now - began);
}

void progress_end(void)
{
	if (drawn && terminal_is_free())
		io_write(STDERR_FILENO, DIAG_ERASE, strlen(DIAG_ERASE));
	drawn = false;
}
