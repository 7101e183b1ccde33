/* Needs: openssl */
#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/buf.h"

const char *tls_error(const SSL *ssl)
{
	unsigned long error = ERR_get_error();

	ERR_clear_error();
	if (ssl && SSL_get_verify_result(ssl) != X509_V_OK)
		return X509_verify_cert_error_string(SSL_get_verify_result(ssl));
	if (ERR_SYSTEM_ERROR(error))
		return strerror(ERR_GET_REASON(error));
	return error ? ERR_reason_error_string(error) : NULL;
}

static void require(bool done, const char *what, const char *path)
{
	if (done)
		return;
	const char *cause = tls_error(NULL);

	die(STATUS_NO_INPUT, "cannot use '%s' as %s: %s", path, what, cause ? cause : "not valid");
}

static SSL_CTX *new_context(const SSL_METHOD *method, const struct tls_files *files)
{
	static char no_passphrase[] = ""; /* so that an encrypted key fails, with no prompt */
	SSL_CTX *context = SSL_CTX_new(method);
	const char *key = files->key ? files->key : files->cert;

	if (!context)
		die(STATUS_SYSTEM, "cannot set up TLS");
	if (files->key && !files->cert)
		die_usage("--tls-key needs --tls-cert");
	SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION);
	SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
	SSL_CTX_set_default_passwd_cb_userdata(context, no_passphrase);
	if (files->cert) {
		require(SSL_CTX_use_certificate_chain_file(context, files->cert) == 1,
		        "a PEM certificate", files->cert);
		require(SSL_CTX_use_PrivateKey_file(context, key, SSL_FILETYPE_PEM) == 1 &&
		                SSL_CTX_check_private_key(context) == 1,
		        "the certificate's unencrypted PEM key", key);
	}
	if (files->ca)
		require(SSL_CTX_load_verify_file(context, files->ca) == 1, "PEM CA certificates",
		        files->ca);
	return context;
}

SSL_CTX *tls_server(const struct tls_files *files)
{
	if (!files->cert) {
		if (files->key || files->ca)
			die_usage("--tls-%s needs --tls-cert", files->key ? "key" : "ca");
		return NULL;
	}
	SSL_CTX *context = new_context(TLS_server_method(), files);

	/*
	 * A sender that never reads would close with a ticket unread. That resets the connection,
	 * and loses what it had yet to send.
	 */
	SSL_CTX_set_num_tickets(context, 0);
	SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
	SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
	if (files->ca) {
		SSL_CTX_set_client_CA_list(context, SSL_load_client_CA_file(files->ca));
		SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT,
		                   NULL);
	}
	return context;
}

SSL_CTX *tls_client(const struct tls_files *files)
{
	SSL_CTX *context = new_context(TLS_client_method(), files);

	if (!files->ca)
		SSL_CTX_set_default_verify_paths(context);
	SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
	return context;
}

SSL *tls_session(SSL_CTX *context, const char *host)
{
	SSL *ssl = SSL_new(context);

	if (!ssl)
		die(STATUS_SYSTEM, "cannot start a TLS session: out of memory");
	if (!host) {
		SSL_set_accept_state(ssl);
		return ssl;
	}
	SSL_set_connect_state(ssl);
	if (!X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) &&
	    !(SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host)))
		die_usage("'%s' is no name that TLS can check", host);
	ERR_clear_error();
	return ssl;
}
