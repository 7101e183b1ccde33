/* From the body of a request to records. */
#pragma once

#include <event2/buffer.h>

#include "net/server.h"

enum body_format {
	BODY_AUTO,   /* events if it looks like them, and else lines */
	BODY_EVENTS, /* Flume's [{"headers":{...},"body":"..."},...] */
	BODY_LINES,
};

struct body {
	struct evbuffer *bytes;
	const char *type, *encoding; /* the Content- headers, or NULL */
	enum body_format format;
};

/* Adds every record and returns 0, or adds none and returns a status, with the cause in why. */
int body_take(const struct body *body, const struct peer *from, struct buf *why);

void body_finish(void);
