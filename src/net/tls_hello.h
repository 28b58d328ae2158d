/* Reads the server name in the ClientHello with which a TLS connection begins (RFC 8446). */
#pragma once

#include "net/endpoint.h"

/* With the headers of its records. Real ones take a few KiB. */
#define TLS_MAX_HELLO (64U << 10)

enum tls_hello {
	TLS_HELLO_INCOMPLETE,
	TLS_HELLO_INVALID, /* also one that a server might read in another way */
	TLS_HELLO_VALID,
};

static inline bool tls_is_record_type(uint8_t byte)
{
	return byte >= 20 && byte <= 24;
}

/* `bytes` are all that the client has sent. `server->host` is "" if the hello has no name. */
enum tls_hello tls_hello_parse(const void *bytes, size_t size, struct endpoint *server);
