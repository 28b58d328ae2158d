/* Decides which changes are held back until the user names them. */
#pragma once

#include "workflow/project/changes.h"

/* Sets `reasons` to an array with, for each change, a static text or NULL. */
int holds_find(const struct vitro_changes *changes, const char ***reasons, struct vitro_error *err);
