/* Matches hosts against the caller's no_proxy setting. */
#pragma once

#include "net/endpoint.h"

/* `entry` is one word of no_proxy: *, [.]DOMAIN[:PORT], ADDRESS[:PORT] or ADDRESS/BITS. */
bool no_proxy_covers(const char *entry, const struct endpoint *target);
