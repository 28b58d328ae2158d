/*
 * Finds the program that a version manager's shim would run, from the manager's files. Running the
 * manager would run its plugins on the host, in a directory that may be hostile.
 */
#pragma once

#include "base/error.h"

/* Like program_find(), but the result is absolute, and is never a shim or a rustup proxy. */
int find_behind_shims(const char *name, char **path, struct vitro_error *err);
