/* Resolves and connects to hosts from outside the sandbox. */
#pragma once

#include "net/endpoint.h"

#define MAX_ADDRESSES 16

struct addresses {
	struct address items[MAX_ADDRESSES];
	size_t count;
};

/* Returns no addresses if the name is unknown. `resolver` is the path of getent. */
void resolve(const char *resolver, const char *host, struct addresses *addresses);
/*
 * Tries each address in turn. Returns a non-blocking socket, and its address's index in `reached`.
 */
int dial(const struct addresses *addresses, uint16_t port, size_t *reached);
