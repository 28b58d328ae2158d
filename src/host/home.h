/*
 * Locates the directory that holds a user's images and sandboxes: that of the call's context, or
 * VITRO_HOME, or a subdirectory of the XDG data directory.
 */
#pragma once

#include "base/error.h"

/* The subdirectory that holds the persistent sandboxes. */
#define SANDBOXES_PART "sandboxes"

/* Returns `name` under HOME, or under the account's home if that is unset. NULL sets errno. */
char *user_home_path(const char *name);
/* Prefixes a relative path with the current directory. Returns NULL on failure. */
char *home_make_absolute(const char *path);
/* Sets `path` to an absolute path. The directory may not exist yet. */
int home_path(char **path, struct vitro_error *err);
/* Opens a subdirectory such as "sandboxes", creating it if needed. No other user can enter it. */
int home_open(const char *part, struct vitro_error *err);
