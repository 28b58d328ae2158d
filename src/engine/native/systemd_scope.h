#pragma once

#include "proto/launch.h"

/* Whether the caller has a systemd to ask. */
bool scope_is_on_offer(void);
/* Asks it for a delegated scope. Returns whether that was made. */
bool scope_start(const char *unit, const struct scope_members *members);
