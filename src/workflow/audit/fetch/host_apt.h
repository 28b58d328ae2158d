/* Lends this machine's apt sources to an image of the same release whose own do not serve. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Adds the HOST:PORT of each source. Fails only if memory runs out. */
int host_apt_list_hosts(struct strlist *hosts);
/* Replaces the sandbox's sources, with their keys and logins. Returns 0 if the releases differ. */
int host_apt_copy_in(const struct vitro_sandbox *sandbox, struct vitro_error *err);
