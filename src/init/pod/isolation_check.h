/* Tries whether a pod's traffic gets out, since a cluster may accept a policy and ignore it. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* 1 if the listener accepts at any of `addresses` within the time, 0 if not, or -1. */
int fence_try(const struct strlist *addresses);
/* Refuses unless it does not. A policy is given a few seconds to apply. No address is no check. */
int fence_check(const struct strlist *addresses, struct vitro_error *err);
