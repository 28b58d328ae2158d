/* Lexical path operations, which never access a file system. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/*
 * Resolves `path` against the absolute `base`, removing ".", ".." and repeated slashes. Returns
 * false if the result is too long.
 */
bool lexical_resolve(const char *base, const char *path, char resolved[PATH_MAX]);
/* Returns the part of `path` after `directory` ("" or "/rest"), or NULL if it is not inside. */
const char *lexical_below(const char *directory, const char *path);
/* Whether an absolute path lies in a directory that a sandbox has its own version of. */
bool lexical_is_system(const char *path);
