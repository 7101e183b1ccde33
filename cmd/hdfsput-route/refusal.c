/*
 * The status says little: NameNodes and DataNodes give 403 for every IOException, and HttpFS gives
 * 500. The exception's name decides, and then its message, because servers wrap one in another.
 */
#include "refusal.h"

#include <stdlib.h>

#include "text/json.h"

#define MESSAGE_LIMIT 300

#define SAFE_MODE "wait, or see 'hdfs dfsadmin -safemode get'"
#define NEW_TOKEN "put a fresh delegation token in --token-file"
#define NO_DATANODE "see that DataNodes are up and have room, with 'hdfs dfsadmin -report'"

struct rule {
	const char *sign;
	enum refusal refusal;
	const char *remedy;
};

static const struct rule by_name[] = {
	{ "FileNotFoundException", REFUSAL_ABSENT, NULL },
	{ "StandbyException", REFUSAL_ELSEWHERE, NULL },
	{ "ObserverRetryOnActiveException", REFUSAL_ELSEWHERE, NULL },
	{ "RetriableException", REFUSAL_ELSEWHERE, "the NameNode is starting or busy" },
	{ "SafeModeException", REFUSAL_WHOLE, SAFE_MODE },
	{ "DSQuotaExceededException", REFUSAL_WHOLE,
	  "free space or raise the quota ('hdfs dfsadmin -setSpaceQuota'); a file being written "
	  "counts as a whole --block-size for each copy" },
	{ "QuotaByStorageTypeExceededException", REFUSAL_WHOLE,
	  "free space or raise the quota ('hdfs dfsadmin -setSpaceQuota -storageType')" },
	{ "NSQuotaExceededException", REFUSAL_AT_ONCE,
	  "remove files or raise the quota ('hdfs dfsadmin -setQuota')" },
	{ "MaxDirectoryItemsExceededException", REFUSAL_AT_ONCE,
	  "move files out of the directory, and put time escapes in the destination" },
	{ "AccessControlException", REFUSAL_AT_ONCE,
	  "give this user access ('hdfs dfs -chown'), or log in as another" },
	/* A gateway that repeats a request meets the file that its first try made. */
	{ "FileAlreadyExistsException", REFUSAL_WHOLE, NULL },
	{ "AlreadyBeingCreatedException", REFUSAL_WHOLE, "another writer has the file open" },
	{ "RecoveryInProgressException", REFUSAL_AT_ONCE, NULL },
	{ "PathIsNotEmptyDirectoryException", REFUSAL_AT_ONCE, NULL },
	{ "InvalidPathException", REFUSAL_BAD_PATH, "correct the destination" },
	{ "PathComponentTooLongException", REFUSAL_BAD_PATH,
	  "shorten the destination or --prefix" },
	{ "ParentNotDirectoryException", REFUSAL_BAD_PATH, "move that file out of the way" },
};

static const struct rule by_message[] = {
	{ "StandbyException", REFUSAL_ELSEWHERE, NULL },
	{ "is not supported in state ", REFUSAL_ELSEWHERE, NULL },
	{ "in startup mode", REFUSAL_ELSEWHERE, "the NameNode is starting" },
	{ "Failed to find datanode", REFUSAL_ELSEWHERE, NO_DATANODE },
	{ "could only be ", REFUSAL_WHOLE, NO_DATANODE },
	{ "is in safe mode", REFUSAL_WHOLE, SAFE_MODE },
	{ "InvalidToken", REFUSAL_WHOLE, NEW_TOKEN },
	{ "not allowed to impersonate", REFUSAL_AT_ONCE,
	  "allow it with the NameNode's hadoop.proxyuser settings" },
	{ "Unauthorized connection for super-user", REFUSAL_AT_ONCE,
	  "allow this host in the NameNode's hadoop.proxyuser settings" },
	{ "Failed to obtain user group information", REFUSAL_AT_ONCE,
	  "check --user, --proxy-user and --token-file" },
	{ "Permission denied", REFUSAL_AT_ONCE, "give this user access ('hdfs dfs -chown')" },
	{ "is not a directory", REFUSAL_BAD_PATH, "move that file out of the way" },
	{ "is not a valid DFS filename", REFUSAL_BAD_PATH, "correct the destination" },
	{ "Invalid path name", REFUSAL_BAD_PATH, "correct the destination" },
	{ "is a reserved name", REFUSAL_BAD_PATH, "correct the destination" },
	{ "lock size", REFUSAL_AT_ONCE, "change --block-size" },
	{ "eplication factor", REFUSAL_AT_ONCE, "change --replication" },
};

/* Servers may quote a request, and with it a token. */
static void add_message(struct buf *why, const char *message)
{
	size_t len = strcspn(message, "\r\n");
	const char *secret = memmem(message, len, "delegation=", strlen("delegation="));

	if (secret)
		len = secret - message;
	if (len > MESSAGE_LIMIT)
		for (len = MESSAGE_LIMIT; len && (message[len] & 0xC0) == 0x80;)
			len--;
	while (len && strchr(". ", message[len - 1]))
		len--;
	buf_add(why, message, len);
}

static enum refusal explain_exception(const char *name, const char *message, struct buf *why)
{
	const struct rule *rule = NULL;
	char *both = xprintf("%s: %s", name, message);

	for (size_t i = 0; !rule && i < COUNT_OF(by_name); i++)
		if (!strcmp(name, by_name[i].sign))
			rule = &by_name[i];
	/* Hadoop calls a file on the way to a path an access error. */
	if (strstr(message, "(is not a directory)"))
		rule = NULL;
	for (size_t i = 0; !rule && i < COUNT_OF(by_message); i++)
		if (strstr(both, by_message[i].sign))
			rule = &by_message[i];

	if (rule && rule->refusal == REFUSAL_ELSEWHERE && !rule->remedy)
		buf_add_text(why, "it is not the active NameNode");
	else
		add_message(why, both);
	if (rule && rule->remedy)
		buf_printf(why, "; %s", rule->remedy);
	free(both);
	return rule ? rule->refusal : REFUSAL_UNKNOWN;
}

static enum refusal explain_status(struct http_reply *reply, struct buf *why)
{
	buf_printf(why, "HTTP status %ld", reply->status);
	if (reply->status == 401 || reply->status == 403) {
		buf_add_text(why, ": the login was refused; check --user and --password-file, the "
		                  "Kerberos ticket and the clock, or --token-file");
		return REFUSAL_AT_ONCE;
	}
	if (strstr(buf_text(&reply->body), "Hadoop IPC port"))
		buf_add_text(why,
		             ": this is the NameNode's RPC port; use its web port, usually 9870 "
		             "(50070 on Hadoop 2)");
	else if (reply->status < 500 && reply->status != 429)
		buf_add_text(why, ", which is not an answer of WebHDFS; check the destination's "
		                  "scheme, port and path");
	/* A gateway's 5xx may stand for a request that went through. */
	return reply->status >= 400 && reply->status < 500 ? REFUSAL_WHOLE : REFUSAL_UNKNOWN;
}

enum refusal refusal_explain(struct http_reply *reply, struct buf *why)
{
	struct span remote = json_member(json_parse(buf_span(&reply->body)), "RemoteException");
	struct buf scratch = { 0 };

	if (json_type(remote) != JSON_OBJECT)
		return explain_status(reply, why);

	char *name = span_dup(json_text(json_member(remote, "exception"), &scratch));
	char *message = span_dup(json_text(json_member(remote, "message"), &scratch));
	enum refusal refusal = explain_exception(name, message, why);

	free(name);
	free(message);
	buf_free(&scratch);
	return refusal;
}
