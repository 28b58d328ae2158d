/*
 * The directory in which a user's images and sandboxes are kept: VITRO_HOME, or the XDG data
 * directory.
 */
#pragma once

#include "base/error.h"

/* An absolute path. The directory may not exist yet. */
int home_path(char **path, struct vitro_error *err);
/* Opens one of its parts, such as "sandboxes", made if need be. No other user can enter it. */
int home_open(const char *part, struct vitro_error *err);
