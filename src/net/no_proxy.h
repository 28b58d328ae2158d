/* The hosts for which the caller goes round their own proxy. A pure function. */
#pragma once

#include "net/endpoint.h"

/* `entry` is one word of no_proxy: *, [.]DOMAIN[:PORT], ADDRESS[:PORT] or ADDRESS/BITS. */
bool no_proxy_covers(const char *entry, const struct endpoint *target);
