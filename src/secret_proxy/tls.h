/* The proxy's two TLS roles: the bound hosts to the workload, and a client to the real servers. */
#pragma once

#include <openssl/ssl.h>

#include "proto/secret_proxy.h"

struct tls {
	SSL_CTX *to_workload;
	SSL_CTX *to_server;
};

/*
 * Makes a CA, has it sign one certificate for all bound hosts, and destroys its key. `certificate`
 * gets the CA's own, in PEM.
 */
int tls_open(struct tls *tls, const struct bound_secrets *secrets, struct buffer *certificate,
	     struct vitro_error *err);
/* Adds the CAs that servers are verified with. One that cannot be parsed is skipped. */
void tls_trust(const struct tls *tls, const struct buffer *pem);

/* These return NULL on failure. The handshake fails unless its name is that of `target`. */
SSL *tls_new_for_workload(const struct tls *tls, const struct endpoint *target);
SSL *tls_new_for_server(const struct tls *tls, const struct endpoint *target);
/* Says why a handshake has just failed. The text has nothing that the peer sent. */
const char *tls_failure(const SSL *ssl);
