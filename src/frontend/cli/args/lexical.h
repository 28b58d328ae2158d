/* Reasoning about paths as text, without asking any file system. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* `path` from the absolute `base`, without ".", ".." or spare slashes. False if too long. */
bool lexical_resolve(const char *base, const char *path, char resolved[PATH_MAX]);
/* What follows `folder` in `path`: "" or "/rest". NULL if `path` is not inside it. */
const char *lexical_below(const char *directory, const char *path);
/* Whether an absolute path lies in a directory that a sandbox has its own version of. */
bool lexical_is_system(const char *path);
