/* Hadoop's client settings: core-site.xml and hdfs-site.xml in $HADOOP_CONF_DIR. */
#pragma once

#include "base/map.h"

struct site {
	const char *dir; /* NULL if the variable is not set; there are then no settings */
	struct map settings;
};

/* A file that cannot be read or is not XML ends the process. Either may be absent. */
void site_load(struct site *site);
void site_free(struct site *site);

/*
 * The setting of that name, with ${other.setting} and ${env.NAME} filled in, or NULL if it is unset
 * or empty. It lasts until site_free.
 */
PRINTF_LIKE(2) const char *site_get(struct site *site, const char *format, ...);

/* s without the white space around it. */
struct span site_trim(struct span s);
