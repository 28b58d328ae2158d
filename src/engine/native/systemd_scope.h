/* Asks systemd for a transient scope with a delegated cgroup. */
#pragma once

#include "proto/launch.h"

/* Returns whether the caller can reach a systemd manager. */
bool scope_is_on_offer(void);
/* Returns whether the scope was created. */
bool scope_start(const char *unit, const struct scope_members *members);
