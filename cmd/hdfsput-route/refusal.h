/* What a WebHDFS server means by an answer that is no success, and what the operator can do. */
#pragma once

#include "net/http.h"

enum refusal {
	REFUSAL_ABSENT,    /* there is no such file */
	REFUSAL_ELSEWHERE, /* another NameNode may do it */
	REFUSAL_BAD_PATH,
	REFUSAL_AT_ONCE, /* before anything was changed */
	REFUSAL_WHOLE,   /* a NameNode changed nothing; a DataNode may have written a part */
	REFUSAL_UNKNOWN,
};

/* Appends the cause and the remedy to why, on one line and without secrets. */
enum refusal refusal_explain(struct http_reply *reply, struct buf *why);
