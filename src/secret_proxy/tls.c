#include "secret_proxy/tls.h"

#include <inttypes.h>
#include <openssl/err.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <string.h>

#define DAY (24L * 60 * 60)
#define VALID_DAYS 3650
#define ONLY_HTTP1 "\x08http/1.1"

struct identity {
	EVP_PKEY *key;
	X509 *certificate;
};

struct extension {
	int nid;
	const char *value;
};

static void identity_release(struct identity *identity)
{
	EVP_PKEY_free(identity->key);
	X509_free(identity->certificate);
}

static bool make_key(EVP_PKEY **key)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_id(EVP_PKEY_EC, NULL);
	const bool is_made =
		context && EVP_PKEY_keygen_init(context) > 0 &&
		EVP_PKEY_CTX_set_ec_paramgen_curve_nid(context, NID_X9_62_prime256v1) > 0 &&
		EVP_PKEY_keygen(context, key) > 0;

	EVP_PKEY_CTX_free(context);
	return is_made;
}

/* `extensions` ends with a zeroed one. */
static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
	X509V3_CTX context = { 0 };
	bool is_added = true;

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (; extensions->nid && is_added; extensions++) {
		X509_EXTENSION *made =
			X509V3_EXT_conf_nid(NULL, &context, extensions->nid, extensions->value);

		is_added = made && X509_add_ext(certificate, made, -1);
		X509_EXTENSION_free(made);
	}
	return is_added;
}

/* The name includes the serial number, so that a nested sandbox's CA differs from the outer one. */
static bool make_identity(struct identity *identity, const char *role,
			  const struct identity *issuer, const struct extension *extensions)
{
	X509 *made = identity->certificate = X509_new();
	uint64_t serial;
	char name[64];

	if (!made || !make_key(&identity->key) || RAND_bytes((void *)&serial, sizeof(serial)) != 1)
		return false;
	snprintf(name, sizeof(name), "vitro %s %016" PRIx64, role, serial);
	return X509_set_version(made, 2) &&
	       ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial) &&
	       X509_gmtime_adj(X509_getm_notBefore(made), -DAY) &&
	       X509_gmtime_adj(X509_getm_notAfter(made), VALID_DAYS * DAY) &&
	       X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
					  (unsigned char *)name, -1, -1, 0) &&
	       X509_set_issuer_name(made, X509_get_subject_name(issuer->certificate)) &&
	       X509_set_pubkey(made, identity->key) &&
	       add_extensions(made, issuer->certificate, extensions) &&
	       X509_sign(made, issuer->key, EVP_sha256()) > 0;
}

static bool is_address(const char *host)
{
	struct address address;

	return address_parse(host, &address);
}

static int list_names(const struct bound_secrets *secrets, struct buffer *names)
{
	for (size_t i = 0; i < secrets->count; i++) {
		for (char **host = secrets->items[i].hosts.items; *host; host++) {
			struct endpoint endpoint;

			if (!endpoint_parse(*host, strlen(*host), false, &endpoint))
				return -1;
			TRY(buffer_printf(names, "%s%s:%s", names->size ? "," : "",
					  is_address(endpoint.host) ? "IP" : "DNS", endpoint.host));
		}
	}
	return 0;
}

static bool write_pem(X509 *certificate, struct buffer *out)
{
	BIO *memory = BIO_new(BIO_s_mem());
	BUF_MEM *text = NULL;
	const bool is_written = memory && PEM_write_bio_X509(memory, certificate) &&
				BIO_get_mem_ptr(memory, &text) > 0 &&
				buffer_append(out, text->data, text->length) == 0;

	BIO_free(memory);
	return is_written;
}

/* Python's strict verification, for one, wants each of these extensions. */
static bool issue_certificate(SSL_CTX *context, const char *names, struct buffer *pem)
{
	static const struct extension of_ca[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign,cRLSign" },
		{ NID_subject_key_identifier, "hash" },
		{ 0 },
	};
	const struct extension of_server[] = {
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_authority_key_identifier, "keyid" },
		{ NID_subject_alt_name, names },
		{ 0 },
	};
	AUTO(identity_release) struct identity ca = { 0 };
	AUTO(identity_release) struct identity server = { 0 };

	return make_identity(&ca, "sandbox CA", &ca, of_ca) &&
	       make_identity(&server, "secret proxy", &ca, of_server) &&
	       SSL_CTX_use_certificate(context, server.certificate) &&
	       SSL_CTX_use_PrivateKey(context, server.key) && write_pem(ca.certificate, pem);
}

static int check_server_name(SSL *ssl, int *alert, void *unused)
{
	const char *name = SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name);
	const struct endpoint *target = SSL_get_app_data(ssl);
	struct endpoint asked;

	(void)unused;
	if (!name || (endpoint_parse(name, strlen(name), false, &asked) &&
		      strcmp(asked.host, target->host) == 0))
		return SSL_TLSEXT_ERR_OK;
	*alert = SSL_AD_UNRECOGNIZED_NAME;
	return SSL_TLSEXT_ERR_ALERT_FATAL;
}

static int select_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *size,
			   const unsigned char *offered, unsigned offered_size, void *unused)
{
	static const unsigned char known[] = ONLY_HTTP1 "\x08http/1.0";

	(void)ssl;
	(void)unused;
	return SSL_select_next_proto((unsigned char **)chosen, size, known, sizeof(known) - 1,
				     offered, offered_size) == OPENSSL_NPN_NEGOTIATED
		       ? SSL_TLSEXT_ERR_OK
		       : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static SSL_CTX *new_context(const SSL_METHOD *method)
{
	SSL_CTX *context = SSL_CTX_new(method);

	if (!context)
		return NULL;
	if (SSL_CTX_get_min_proto_version(context) < TLS1_2_VERSION)
		SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
	SSL_CTX_set_options(context,
			    SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION | SSL_OP_NO_TICKET);
	SSL_CTX_set_mode(context,
			 SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
	return context;
}

int tls_open(struct tls *tls, const struct bound_secrets *secrets, struct buffer *certificate,
	     struct vitro_error *err)
{
	AUTO_BUFFER struct buffer names = { 0 };

	tls->to_workload = new_context(TLS_server_method());
	tls->to_server = new_context(TLS_client_method());
	if (!tls->to_workload || !tls->to_server || list_names(secrets, &names) < 0 ||
	    !issue_certificate(tls->to_workload, names.data, certificate) ||
	    SSL_CTX_set_alpn_protos(tls->to_server, (const unsigned char *)ONLY_HTTP1,
				    strlen(ONLY_HTTP1)) != 0)
		return error_set(err, VITRO_E_IO, "cannot make the sandbox's CA: %s",
				 tls_failure(NULL));
	SSL_CTX_set_tlsext_servername_callback(tls->to_workload, check_server_name);
	SSL_CTX_set_alpn_select_cb(tls->to_workload, select_protocol, NULL);
	/* Each connection has its own process, so no session could be resumed. */
	SSL_CTX_set_num_tickets(tls->to_workload, 0);
	SSL_CTX_set_verify(tls->to_server, SSL_VERIFY_PEER, NULL);
	X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(tls->to_server), X509_V_FLAG_PARTIAL_CHAIN);
	return 0;
}

void tls_trust(const struct tls *tls, const struct buffer *pem)
{
	BIO *text = BIO_new_mem_buf(buffer_text(pem), (int)pem->size);

	for (int left = INT_MAX; text && BIO_pending(text) > 0 && BIO_pending(text) < left;) {
		X509 *certificate;

		left = BIO_pending(text);
		certificate = PEM_read_bio_X509_AUX(text, NULL, NULL, NULL);
		if (certificate)
			X509_STORE_add_cert(SSL_CTX_get_cert_store(tls->to_server), certificate);
		X509_free(certificate);
	}
	BIO_free(text);
	ERR_clear_error();
}

SSL *tls_new_for_workload(const struct tls *tls, const struct endpoint *target)
{
	SSL *ssl = SSL_new(tls->to_workload);

	if (!ssl || !SSL_set_app_data(ssl, (void *)target)) {
		SSL_free(ssl);
		return NULL;
	}
	SSL_set_accept_state(ssl);
	return ssl;
}

static bool expect_host(SSL *ssl, const char *host)
{
	if (is_address(host))
		return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host);
	SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
	return SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host);
}

SSL *tls_new_for_server(const struct tls *tls, const struct endpoint *target)
{
	SSL *ssl = SSL_new(tls->to_server);

	if (!ssl || !expect_host(ssl, target->host)) {
		SSL_free(ssl);
		return NULL;
	}
	SSL_set_connect_state(ssl);
	return ssl;
}

const char *tls_failure(const SSL *ssl)
{
	const char *reason = ERR_reason_error_string(ERR_peek_last_error());

	if (ssl && SSL_get_verify_result(ssl) != X509_V_OK)
		return X509_verify_cert_error_string(SSL_get_verify_result(ssl));
	return reason ? reason : "the handshake did not finish";
}
