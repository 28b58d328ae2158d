#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Asks the caller's systemd for a delegated scope around `pid`. Returns whether it was made. */
bool scope_start(const char *unit, pid_t pid);
