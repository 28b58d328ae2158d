/* Parses and formats hosts, ports and URLs. These are pure functions. */
#pragma once

#include "net/address.h"

#define MAX_HOST_LENGTH 253

struct endpoint {
	/*
	 * Canonical form: lower case without a final dot, or an address as address_format() writes
	 * it.
	 */
	char host[MAX_HOST_LENGTH + 1];
	uint16_t port; /* 0 if none was given */
};

struct endpoint_text {
	char text[MAX_HOST_LENGTH + sizeof("[]:65535")];
};

/*
 * Parses HOST[:PORT], with brackets around IPv6 if there is a port. A pattern may be * or *.DOMAIN.
 */
bool endpoint_parse(const char *text, size_t size, bool is_pattern, struct endpoint *endpoint);
struct endpoint_text endpoint_format(const struct endpoint *endpoint);
/* Returns whether `host` is localhost, 127.0.0.1 or ::1. */
bool host_is_localhost(const char *host);
/* Returns whether a canonical host is "localhost" or a loopback address. */
bool is_loopback_name(const char *host);

struct url {
	struct endpoint endpoint; /* with the scheme's port if it names none */
	bool is_secure;
	const char *login; /* what comes before an '@', or NULL */
	size_t login_size;
	const char *rest;
};

/* Parses an http or https URL at the start of `text`, up to white space, a quote or the end. */
bool url_parse(const char *text, struct url *url);
