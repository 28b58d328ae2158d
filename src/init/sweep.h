/* Removes what sandboxes leave behind. */
#pragma once

#include "base/error.h"

/* Removes the cgroups that a lease names. */
int sweep_cgroups(int lease);
/*
 * Removes the directory `id` of `scratch`, which is the caller's own or has no owner, with its
 * cgroups. A large one loses the files at its top, and a child process deletes the rest.
 */
void sweep_directory(int scratch, const char *id);
/* Does so for each directory that has no owner, with no child unless `defers`. Returns how many. */
int sweep_leftovers(int scratch, bool defers, struct vitro_error *err);
