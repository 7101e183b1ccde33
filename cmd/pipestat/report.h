/* The forms in which a survey is told. Each appends whole lines to out. */
#pragma once

#include "base/buf.h"
#include "survey.h"

void report_table(struct buf *out, const struct survey *survey);
void report_json(struct buf *out, const struct survey *survey);
void report_prometheus(struct buf *out, const struct survey *survey);

/* The exit statuses that Nagios and its kin expect. */
enum health {
	HEALTH_OK,
	HEALTH_WARNING,
	HEALTH_CRITICAL,
};

/* For the times and sizes, 0 is no limit. */
struct limits {
	int64_t backlog_age;
	uint64_t backlog_bytes;
	uint64_t rejected;
	int64_t error_age;
};

enum health report_health(struct buf *out, const struct survey *survey,
                          const struct limits *limits);
