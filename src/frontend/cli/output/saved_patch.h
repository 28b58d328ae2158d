/* Keeps the changes of a sandbox that is removed without the user being asked. */
#pragma once

#include <vitro.h>

/* Writes the patch to a new temporary file, and names that on stderr. */
int save_patch(const struct vitro_changes *changes, struct vitro_error *err);
