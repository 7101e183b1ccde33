#include "login.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "kerberos.h"
#include "text/json.h"

static char *own_name(void)
{
	const char *name = getenv("HADOOP_USER_NAME");
	struct passwd entry, *found = NULL;
	char room[16 * KIB];

	if (name && *name)
		return xstrdup(name);
	getpwuid_r(geteuid(), &entry, room, sizeof(room), &found);
	return found ? xstrdup(found->pw_name) : NULL;
}

static void require_readable(const char *option, const char *path)
{
	if (path && access(path, R_OK))
		die(STATUS_NO_INPUT, "cannot read %s '%s': %m", option, path);
}

void login_init(struct login *login, const struct store_options *o)
{
	bool by_kerberos = o->kerberos || o->keytab;

	if (by_kerberos + (o->token_file != NULL) + (o->password_file != NULL) > 1)
		die_usage("choose one of Kerberos, --token-file and --password-file");
	if (o->principal && !o->keytab)
		die_usage("--principal needs --keytab");
	if (o->token_file && o->proxy_user)
		die_usage("--proxy-user cannot go with --token-file: a token names its own user");
	if (o->key_file && !o->cert_file)
		die_usage("--tls-key needs --tls-cert");
	require_readable("--keytab", o->keytab);
	require_readable("--token-file", o->token_file);
	require_readable("--password-file", o->password_file);
	require_readable("--tls-ca", o->ca_file);
	require_readable("--tls-cert", o->cert_file);
	require_readable("--tls-key", o->key_file);

	login->options = o;
	login->user = o->user ? xstrdup(o->user) : own_name();
	login->kerberos = kerberos_open(o->keytab, o->principal);
	login->negotiating = by_kerberos;
}

void login_free(struct login *login)
{
	kerberos_close(login->kerberos);
	free(login->user);
}

static char *read_secret(const char *path, struct buf *why)
{
	char *secret = http_read_secret(path);

	if (!secret)
		buf_printf(why, "cannot read '%s': %s", path,
		           errno == ENODATA ? "it is empty" : strerror(errno));
	return secret;
}

static void add_parameter(struct buf *query, const char *name, struct span value)
{
	buf_printf(query, "&%s=", name);
	http_add_escaped(query, value);
}

static bool add_token(struct buf *query, const char *path, struct buf *why)
{
	char *line = read_secret(path, why);
	struct buf scratch = { 0 };

	if (!line)
		return false;

	struct span issued = json_get(json_parse(span_of(line)), ".Token.urlString");
	char *token = span_dup(issued.len ? json_text(issued, &scratch) : span_of(line));
	const char *start = token + strspn(token, " \t");
	size_t len =
		strspn(start, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_=");
	/* Hadoop's binary token files begin with HDTS. */
	bool good =
		len && !start[len + strspn(start + len, " \t")] && strncmp(start, "HDTS", 4) != 0;

	if (good)
		add_parameter(query, "delegation", (struct span){ start, len });
	else
		buf_printf(why, "'%s' must hold the answer to GETDELEGATIONTOKEN, or its urlString",
		           path);
	free(token);
	free(line);
	buf_free(&scratch);
	return good;
}

bool login_prepare(struct login *login, const char *url, struct credentials *out, struct buf *why)
{
	const struct store_options *o = login->options;

	if (o->token_file)
		return add_token(&out->query, o->token_file, why);
	if (o->proxy_user)
		add_parameter(&out->query, "doas", span_of(o->proxy_user));
	if (login->negotiating && !o->password_file) {
		char *host = http_host(url);

		out->negotiate = kerberos_prepare(login->kerberos, host ?: "", why);
		free(host);
		return out->negotiate;
	}
	if (!login->user) {
		buf_add_text(why, "this user has no name; give --user");
		return false;
	}
	if (!o->password_file) {
		add_parameter(&out->query, "user.name", span_of(login->user));
		return true;
	}

	char *password = read_secret(o->password_file, why);

	out->basic = password ? xprintf("%s:%s", login->user, password) : NULL;
	free(password);
	return out->basic != NULL;
}

void credentials_free(struct credentials *c)
{
	buf_free(&c->query);
	free(c->basic);
	*c = (struct credentials){ 0 };
}

bool login_upgrade(struct login *login, const struct credentials *used,
                   const struct http_reply *reply)
{
	if (!reply->negotiable || used->negotiate || used->basic || login->options->token_file)
		return false;
	login->negotiating = true;
	return true;
}
