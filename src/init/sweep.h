/* Removes what sandboxes leave behind. */
#pragma once

#include "base/error.h"

/* Removes the cgroups that a lease names. */
int sweep_cgroups(int lease);
/*
 * Removes the directory `id` of `scratch`, which is the caller's own or has no owner, with its
 * cgroups. Returns 1, or 0 if another process has got to it first.
 */
int sweep_directory(int scratch, const char *id);
/* Does so for each directory that has no owner. Returns how many. */
int sweep_leftovers(int scratch, struct vitro_error *err);
