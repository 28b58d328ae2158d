/* Checks that a pod's network is isolated, since a cluster may accept a policy and ignore it. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/*
 * Returns 1 if the probe listener accepts at any of `addresses` in time, 0 if not, or -1 on error.
 */
int isolation_probe(const struct strlist *addresses);
/*
 * Fails if the probe listener is reachable. A policy gets a few seconds to apply. With no
 * addresses, nothing is checked.
 */
int isolation_check(const struct strlist *addresses, struct vitro_error *err);
