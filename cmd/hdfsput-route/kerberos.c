/* Needs: krb5-gssapi */
#include "kerberos.h"

#include <gssapi/gssapi_ext.h>
#include <gssapi/gssapi_krb5.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"

struct kerberos {
	const char *keytab, *principal;
	char *cache; /* for a keytab's tickets */
	pthread_mutex_t lock;
};

struct verdict {
	OM_uint32 major, minor;
};

struct kerberos *kerberos_open(const char *keytab, const char *principal)
{
	struct kerberos *k = xalloc(sizeof(*k));

	k->keytab = keytab;
	k->principal = principal;
	if (keytab)
		k->cache = xprintf("MEMORY:penstock-%" PRIx64, random_id());
	pthread_mutex_init(&k->lock, NULL);
	return k;
}

void kerberos_close(struct kerberos *k)
{
	pthread_mutex_destroy(&k->lock);
	free(k->cache);
	free(k);
}

static bool succeeded(const struct verdict *v)
{
	return !GSS_ERROR(v->major);
}

static bool import_name(struct verdict *v, const char *text, gss_const_OID type, gss_name_t *name)
{
	gss_buffer_desc buffer = { strlen(text), (char *)text };

	v->major = gss_import_name(&v->minor, &buffer, (gss_OID)type, name);
	return succeeded(v);
}

static bool get_credentials(struct verdict *v, const struct kerberos *k, gss_cred_id_t *credentials)
{
	gss_key_value_element_desc places[] = { { "client_keytab", k->keytab },
		                                { "ccache", k->cache } };
	gss_key_value_set_desc where = { COUNT_OF(places), places };
	gss_name_t client = GSS_C_NO_NAME;
	OM_uint32 ignored;

	if (k->principal && !import_name(v, k->principal, GSS_KRB5_NT_PRINCIPAL_NAME, &client))
		return false;
	v->major = gss_acquire_cred_from(&v->minor, client, GSS_C_INDEFINITE, gss_mech_set_krb5,
	                                 GSS_C_INITIATE, k->keytab ? &where : NULL, credentials,
	                                 NULL, NULL);
	gss_release_name(&ignored, &client);
	return succeeded(v);
}

/* Beginning a context leaves the service's ticket in the cache. */
static bool get_ticket(struct verdict *v, gss_cred_id_t credentials, const char *service)
{
	gss_name_t server = GSS_C_NO_NAME;
	gss_ctx_id_t context = GSS_C_NO_CONTEXT;
	gss_buffer_desc token = GSS_C_EMPTY_BUFFER;
	OM_uint32 ignored;

	if (!import_name(v, service, GSS_C_NT_HOSTBASED_SERVICE, &server))
		return false;
	v->major = gss_init_sec_context(&v->minor, credentials, &context, server, gss_mech_krb5, 0,
	                                0, NULL, GSS_C_NO_BUFFER, NULL, &token, NULL, NULL);
	gss_release_buffer(&ignored, &token);
	gss_delete_sec_context(&ignored, &context, GSS_C_NO_BUFFER);
	gss_release_name(&ignored, &server);
	return succeeded(v);
}

static void add_cause(struct buf *why, const struct verdict *v)
{
	gss_buffer_desc text = GSS_C_EMPTY_BUFFER;
	OM_uint32 ignored, more = 0;

	gss_display_status(&ignored, v->minor ?: v->major,
	                   v->minor ? GSS_C_MECH_CODE : GSS_C_GSS_CODE, gss_mech_krb5, &more,
	                   &text);
	buf_add(why, text.value, text.length);
	gss_release_buffer(&ignored, &text);
}

bool kerberos_prepare(struct kerberos *k, const char *host, struct buf *why)
{
	gss_cred_id_t credentials = GSS_C_NO_CREDENTIAL;
	char *service = xprintf("HTTP@%s", host);
	struct verdict v;
	OM_uint32 ignored;

	/* One thread at a time asks the KDC, and the others find the answer in the cache. */
	pthread_mutex_lock(&k->lock);
	bool logged_in = get_credentials(&v, k, &credentials);

	if (logged_in)
		get_ticket(&v, credentials, service);
	if (!succeeded(&v)) {
		buf_printf(why, "no Kerberos ticket for HTTP/%s: ", host);
		add_cause(why, &v);
		if (logged_in && v.minor == (OM_uint32)KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN)
			buf_add_text(why, "; name the server as its principal does");
		else if (k->keytab)
			buf_printf(why,
			           "; see that the KDC answers, and that 'klist -k %s' shows %s",
			           k->keytab, k->principal ?: "the right principal first");
		else
			buf_add_text(why, "; run kinit, or give --keytab");
	}
	gss_release_cred(&ignored, &credentials);
	pthread_mutex_unlock(&k->lock);

	/* This choice is the thread's own, so commands that the program runs keep the user's. */
	gss_krb5_ccache_name(&ignored, k->cache, NULL);
	free(service);
	return succeeded(&v);
}
