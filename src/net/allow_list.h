/* Where a sandbox may connect. Pure functions. */
#pragma once

#include "base/strlist.h"
#include "net/endpoint.h"

struct allow_list {
	struct strlist rules;	/* the user's patterns; one with no port is for 80 and 443 */
	struct strlist mirrors; /* HOST:PORT, as the image's package managers named them */
};

/* Asked before the name is looked up, since even a look-up carries data out. */
bool allow_list_has_name(const struct allow_list *list, const struct endpoint *target);
/* Asked of each address that such a name has. */
bool allow_list_has_address(const struct allow_list *list, const struct endpoint *target,
			    const struct address *address);
/* Whether a rule names this machine's loopback, which a client then must not reach directly. */
bool allow_list_names_loopback(const struct allow_list *list);
