/* Removes what sandboxes leave behind. */
#pragma once

#include "base/error.h"

/* Removes the cgroups that a lease names. */
int sweep_cgroups(int lease);
/* Removes a folder whose lease the caller holds. */
int sweep_folder(int parent, const char *name, int dir);
/* Removes each folder in `scratch` whose lease is free, with its cgroups. Returns how many. */
int sweep_leftovers(int scratch, struct vitro_error *err);
