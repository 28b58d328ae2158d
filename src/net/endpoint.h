/* A host and a port, as URLs and allow-lists write them. Pure functions. */
#pragma once

#include "net/address.h"

#define LONGEST_HOST 253

struct endpoint {
	/* In one form: lower case with no final dot, or an address as address_format() gives it. */
	char host[LONGEST_HOST + 1];
	uint16_t port; /* 0 if none was given */
};

struct endpoint_text {
	char text[LONGEST_HOST + sizeof("[]:65535")];
};

/* HOST[:PORT], with brackets around IPv6 if there is a port. A pattern may be * or *.DOMAIN. */
bool endpoint_parse(const char *text, size_t size, bool is_pattern, struct endpoint *endpoint);
struct endpoint_text endpoint_format(const struct endpoint *endpoint);

struct url {
	struct endpoint endpoint; /* with the scheme's port if it names none */
	bool is_secure;
	const char *login; /* what comes before an '@', or NULL */
	size_t login_size;
	const char *rest;
};

/* An http or https URL at the start of `text`. It ends at a blank, a quote or the text's end. */
bool url_parse(const char *text, struct url *url);
