#include "address.h"

#include <stdlib.h>
#include <strings.h>

#include "base/units.h"
#include "store.h"

#define API "/webhdfs/v1"
#define HTTP_PORT 9870
#define HTTPS_PORT 9871
#define RPC_PORT 8020
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct url {
	struct span scheme, hosts;
	const char *path;
};

struct endpoint {
	struct span host;
	uint64_t port; /* or 0 */
};

static bool parse_url(const char *text, struct url *url)
{
	size_t len = strspn(text, LETTERS "0123456789+-");

	if (!len || strncmp(text + len, "://", 3) != 0)
		return false;
	url->scheme = (struct span){ text, len };
	url->hosts = (struct span){ text + len + 3, strcspn(text + len + 3, "/") };
	url->path = span_end(url->hosts);
	return true;
}

static bool same_name(struct span a, struct span b)
{
	return a.len == b.len && !strncasecmp(a.data, b.data, a.len);
}

static bool has_scheme(const struct url *url, const char *name)
{
	return same_name(url->scheme, span_of(name));
}

static bool try_endpoint(struct span text, struct endpoint *out)
{
	struct endpoint e = { text, 0 };

	if (span_starts(text, SPAN("[")) && memchr(text.data, ']', text.len))
		e.host.len = strspn(text.data + 1, "0123456789abcdefABCDEF:.") + 2;
	else
		e.host.len = strspn(text.data, LETTERS "0123456789._-");

	struct span rest = span_skip(text, e.host.len);
	bool good = e.host.len && (text.data[0] != '[' || text.data[e.host.len - 1] == ']');

	if (good && rest.len)
		good = rest.data[0] == ':' && units_parse_number(span_skip(rest, 1), &e.port) &&
		       e.port && e.port <= UINT16_MAX;
	*out = e;
	return good;
}

static struct endpoint parse_endpoint(struct span text)
{
	struct endpoint e;

	if (!try_endpoint(text, &e))
		die_usage("'%.*s' is not a server's HOST or HOST:PORT", SPAN_ARGS(text));
	return e;
}

static void add_server(struct servers *out, bool tls, struct endpoint e, const char *path)
{
	if (out->count == ADDRESS_SERVER_LIMIT)
		die_usage("a cluster may have at most %d NameNodes", ADDRESS_SERVER_LIMIT);
	if (!e.port)
		e.port = tls ? HTTPS_PORT : HTTP_PORT;
	out->urls[out->count++] = xprintf("%s://%.*s:%u%s", tls ? "https" : "http",
	                                  SPAN_ARGS(e.host), (unsigned)e.port, path);
}

/*
 * Adds the NameNode whose settings end with suffix, such as ".ns.nn1". A web address of 0.0.0.0,
 * the default, means the host of its RPC address, which is rpc unless the site files say.
 */
static bool add_namenode(struct servers *out, struct site *site, bool tls, const char *suffix,
                         const struct endpoint *rpc)
{
	const char *scheme = tls ? "https" : "http";
	const char *own = site_get(site, "dfs.namenode.%s-address%s", scheme, suffix);
	const char *web = own ?: site_get(site, "dfs.namenode.%s-address", scheme);
	const char *rpc_text = site_get(site, "dfs.namenode.rpc-address%s", suffix);
	struct endpoint e = parse_endpoint(span_of(web ?: "0.0.0.0"));

	if (!own || span_equal(e.host, SPAN("0.0.0.0"))) {
		if (!rpc && !rpc_text)
			return false;
		e.host = rpc ? rpc->host : parse_endpoint(span_of(rpc_text)).host;
	}
	add_server(out, tls, e, API);
	return out->from_site = true;
}

static bool add_nameservice(struct servers *out, struct site *site, bool tls, struct span name)
{
	const char *ids = site_get(site, "dfs.ha.namenodes.%.*s", SPAN_ARGS(name));
	struct span rest = span_of(ids ?: ","), id;

	while (span_split(&rest, ',', &id)) {
		id = site_trim(id);

		char *suffix =
			xprintf(".%.*s%s%.*s", SPAN_ARGS(name), id.len ? "." : "", SPAN_ARGS(id));

		if (!add_namenode(out, site, tls, suffix, NULL) && id.len)
			die_usage("'%s' does not set dfs.namenode.rpc-address%s", site->dir,
			          suffix);
		free(suffix);
	}
	return out->count > 0;
}

static bool is_endpoint(struct span text, struct endpoint wanted)
{
	struct endpoint e;

	return try_endpoint(text, &e) && same_name(e.host, wanted.host) &&
	       (e.port ?: RPC_PORT) == (wanted.port ?: RPC_PORT);
}

static bool default_fs(struct site *site, struct url *url)
{
	const char *text = site_get(site, "fs.defaultFS") ?: site_get(site, "fs.default.name");

	return text && parse_url(text, url) && has_scheme(url, "hdfs") && url->hosts.len;
}

/* Finds the NameNode that listens for RPC at e. */
static bool add_rpc_server(struct servers *out, struct site *site, bool tls, struct endpoint e)
{
	const struct span setting = SPAN("dfs.namenode.rpc-address");
	struct url fs;

	MAP_EACH(entry, &site->settings) {
		const char *value = span_starts(entry->key, setting)
		                            ? site_get(site, "%s", entry->key.data)
		                            : NULL;

		if (value && is_endpoint(span_of(value), e))
			return add_namenode(out, site, tls, entry->key.data + setting.len, &e);
	}
	return default_fs(site, &fs) && is_endpoint(fs.hosts, e) &&
	       add_namenode(out, site, tls, "", &e);
}

static void resolve_hdfs(struct span name, struct site *site, bool prefer_tls, struct servers *out)
{
	const char *policy = site_get(site, "dfs.http.policy") ?: "";
	bool tls = !strcasecmp(policy, "HTTPS_ONLY") ||
	           (prefer_tls && !strcasecmp(policy, "HTTP_AND_HTTPS"));
	struct endpoint e = parse_endpoint(name);

	if (add_nameservice(out, site, tls, name) || add_rpc_server(out, site, tls, e))
		return;
	if (site->dir)
		die_usage("the site files in '%s' do not describe hdfs://%.*s; correct "
		          "HADOOP_CONF_DIR, or use the NameNode's web port: webhdfs://%.*s:%d/PATH",
		          site->dir, SPAN_ARGS(name), SPAN_ARGS(e.host), HTTP_PORT);
	die_usage("hdfs:// is Hadoop's RPC protocol; use the NameNode's web port, as in "
	          "webhdfs://%.*s:%d/PATH (50070 on Hadoop 2), or set HADOOP_CONF_DIR",
	          SPAN_ARGS(e.host), HTTP_PORT);
}

void address_resolve(const char *address, struct site *site, bool prefer_tls, struct servers *out)
{
	struct url url;

	*out = (struct servers){ 0 };
	if (!parse_url(address, &url))
		die(STATUS_DATA, "'%s' is not a cluster's address", address);
	if (has_scheme(&url, "hdfs")) {
		resolve_hdfs(url.hosts, site, prefer_tls, out);
		return;
	}

	bool tls = has_scheme(&url, "swebhdfs") || has_scheme(&url, "https");
	bool is_gateway = url.path[0] != '\0';

	if (!is_gateway && add_nameservice(out, site, tls, url.hosts))
		return;
	for (struct span host; span_split(&url.hosts, ',', &host);) {
		struct endpoint e = parse_endpoint(host);

		if (is_gateway && !e.port)
			e.port = tls ? 443 : 80;
		add_server(out, tls, e, is_gateway ? url.path : API);
	}
}

void address_free(struct servers *servers)
{
	while (servers->count)
		free(servers->urls[--servers->count]);
}

/* A password with a slash in it looks like a port that is no number, and then a path. */
static bool has_login(const struct url *url)
{
	const char *colon = memrchr(url->hosts.data, ':', url->hosts.len);

	return memchr(url->hosts.data, '@', url->hosts.len) ||
	       (colon && strchr(url->path, '@') &&
	        colon + 1 + strspn(colon + 1, "0123456789") < url->path && url->path[-1] != ']');
}

/* Where the file's path begins in that of a gateway's URL. */
static const char *after_api(const struct url *url)
{
	const char *api = strstr(url->path, API), *end = api ? api + strlen(API) : NULL;

	if (!end || (*end && *end != '/'))
		die_usage("an HTTP destination must hold '" API "', as in "
		          "%.*s://%.*s" API "/PATH",
		          SPAN_ARGS(url->scheme), SPAN_ARGS(url->hosts));
	if (url->path + strspn(url->path, LETTERS "0123456789._~/-") < api)
		die_usage("the part of the destination before '" API
		          "' may hold only letters, digits and . _ ~ / -");
	return end;
}

char *store_split(const char *dest, const char **path)
{
	struct url url, fs;
	struct site site;
	struct servers servers;

	*path = dest;
	if (!parse_url(dest, &url))
		return NULL;
	if (has_scheme(&url, "file") && !url.hosts.len && url.path[0]) {
		*path = url.path;
		return NULL;
	}
	if (has_login(&url))
		die_usage("the destination must not hold a login; use --user and --password-file");
	if (has_scheme(&url, "http") || has_scheme(&url, "https"))
		*path = after_api(&url);
	else if (has_scheme(&url, "webhdfs") || has_scheme(&url, "swebhdfs") ||
	         has_scheme(&url, "hdfs"))
		*path = url.path;
	else
		die_usage("cannot write to %.*s://%.*s; use webhdfs://, swebhdfs://, hdfs://, "
		          "http://, https:// or a local path",
		          SPAN_ARGS(url.scheme), SPAN_ARGS(url.hosts));

	site_load(&site);
	/* The address is stored, so it names the cluster even if the default later changes. */
	if (!url.hosts.len && has_scheme(&url, "hdfs") && default_fs(&site, &fs))
		url.hosts = fs.hosts;
	if (!url.hosts.len)
		die_usage("'%s' names no server; use webhdfs://HOST:%d/PATH, or hdfs:///PATH with "
		          "fs.defaultFS set in HADOOP_CONF_DIR",
		          dest, HTTP_PORT);

	char *address = xprintf("%.*s://%.*s%.*s", SPAN_ARGS(url.scheme), SPAN_ARGS(url.hosts),
	                        SPAN_ARGS(span_between(url.path, *path)));

	address_resolve(address, &site, false, &servers);
	address_free(&servers);
	site_free(&site);
	if (!**path)
		*path = "/";
	return address;
}
