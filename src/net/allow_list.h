/* Decides which hosts a sandbox may connect to. These are pure functions. */
#pragma once

#include "base/strlist.h"
#include "net/endpoint.h"

struct allow_list {
	struct strlist rules;	    /* the user's patterns; one with no port is for 80 and 443 */
	struct strlist mirrors;	    /* HOST:PORT, as the image's package managers named them */
	struct strlist own_mirrors; /* those of them that the user chose, which may be private */
	bool is_outbound; /* it stands for --network outbound: every port of every public host */
};

/* Call this before resolving the name, since even a DNS query can leak data. */
bool allow_list_has_name(const struct allow_list *list, const struct endpoint *target);
/* Returns whether any port of the host is allowed. */
bool allow_list_has_host(const struct allow_list *list, const char *host);
/* Call this for each address that an allowed name resolves to. */
bool allow_list_has_address(const struct allow_list *list, const struct endpoint *target,
			    const struct address *address);
/* Returns whether a rule names the host's loopback. Clients must then use the proxy for it too. */
bool allow_list_names_loopback(const struct allow_list *list);
