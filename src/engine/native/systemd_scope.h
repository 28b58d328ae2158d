/* Asks systemd for a transient scope with a delegated cgroup. */
#pragma once

#include "proto/launch.h"

/* Returns whether the caller can reach a systemd manager. */
bool systemd_scope_is_available(void);
/* Returns whether the scope was created. */
bool systemd_scope_start(const char *unit, const struct scope_members *members);
