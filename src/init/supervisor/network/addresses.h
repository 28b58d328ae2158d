/*
 * The addresses that stand for what is outside the sandbox.
 *
 * A name resolves to a *name address*. That is in a public block which nobody routes, since some
 * clients refuse a name that resolves to a private address. A connection is redirected to a *relay
 * address* on loopback, from which the proxy's listener can tell the host and the port.
 */
#pragma once

#include "net/endpoint.h"

#define NAME_BLOCK 0x1dc00000  /* 29.192.0.0/10 */
#define RELAY_BLOCK 0x7fc00000 /* 127.192.0.0/10 */

struct address_table {
	struct endpoint *entries; /* a ring, so the oldest are forgotten */
	uint32_t count;		  /* of all that were ever added */
};

/* `block` is one of the two above. The endpoint of a name has no port. */
int address_table_assign(struct address_table *table, const struct endpoint *endpoint,
			 uint32_t block, struct address *address);
/* Returns what an address in either block stands for, or NULL. */
const struct endpoint *address_table_find(const struct address_table *table,
					  const struct address *address);
