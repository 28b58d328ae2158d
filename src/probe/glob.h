/* Patterns of paths: *, ? and [...] within a name, and ** for any number of folders. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the folders that a clean, absolute `glob` starts with, and their last slash. */
size_t glob_fixed_length(const char *glob);
/* How many levels `pattern` reaches down, or UINT_MAX. */
unsigned glob_depth(const char *pattern);
/* Both are relative. A leading dot is not special. */
bool glob_matches(const char *pattern, const char *path);
