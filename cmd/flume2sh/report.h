/* Findings about the conf. They are collected, and then shown in the order of their lines. */
#pragma once

#include "pool.h"

enum level {
	LEVEL_NOTE,    /* harms Flume alone, so only --check shows it */
	LEVEL_CHANGE,  /* the script guesses, differs or needs something, and says so itself too */
	LEVEL_MISTAKE, /* Flume runs, but not as the author meant; the script does as Flume does */
	LEVEL_DROPPED, /* a mistake for which Flume and the script leave out a component */
	LEVEL_ERROR,   /* cannot be carried over, so the script refuses to run */
};

struct finding {
	enum level level;
	unsigned line; /* or 0 */
	size_t order;
	const char *text; /* starts with the file and line */
};

extern const char *report_file;

/* Set while a component that is left out is examined: only its mistakes are of interest. */
extern bool report_mistakes_only;

#define report(level, line, ...) report_text(level, line, text_of(__VA_ARGS__))
void report_text(enum level level, unsigned line, const char *text);

/* Sorted by line. */
struct list report_findings(void);

/* Whether there is a finding of that level or a higher one. */
bool report_reaches(enum level level);

/* Writes those of that level or a higher one to stderr. */
void report_show(enum level level);
