/* Decides which hosts a sandbox may connect to. These are pure functions. */
#pragma once

#include "base/strlist.h"
#include "net/endpoint.h"

struct allow_list {
	struct strlist rules;	/* the user's patterns; one with no port is for 80 and 443 */
	struct strlist mirrors; /* HOST:PORT, as the image's package managers named them */
};

/* Call this before resolving the name, since even a DNS query can leak data. */
bool allow_list_has_name(const struct allow_list *list, const struct endpoint *target);
/* Call this for each address that an allowed name resolves to. */
bool allow_list_has_address(const struct allow_list *list, const struct endpoint *target,
			    const struct address *address);
/* Returns whether a rule names the host's loopback. Clients must then use the proxy for it too. */
bool allow_list_names_loopback(const struct allow_list *list);
