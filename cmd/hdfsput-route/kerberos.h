/* Kerberos tickets for libcurl to log in with. Any number of threads may share them. */
#pragma once

#include "base/buf.h"

/*
 * Without a keytab the tickets are the user's, looked up at each use, so that a later kinit takes
 * effect. With one they are private to the process, and renewed when half their life has passed.
 * Either argument may be NULL, and must outlive the result. Nothing is sent yet.
 */
struct kerberos *kerberos_open(const char *keytab, const char *principal);
void kerberos_close(struct kerberos *k);

/*
 * Gets a ticket for host's web server, for this thread's next request. False appends the cause and
 * the remedy to why: libcurl would go on without one, and say nothing.
 */
bool kerberos_prepare(struct kerberos *k, const char *host, struct buf *why);
