/* Patterns of paths: *, ? and [...] within a name, and ** for any number of directories. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

/* The length of the directories that a clean, absolute `glob` starts with, and their last slash. */
size_t glob_fixed_length(const char *glob);
/* How many levels `pattern` reaches down, or UINT_MAX. */
unsigned glob_depth(const char *pattern);
/* Both are relative. A leading dot is not special. */
bool glob_matches(const char *pattern, const char *path);

/* For other dialects: a path or a pattern without its first name, and whether first names match. */
const char *glob_next_name(const char *path);
bool glob_name_matches(const char *pattern, const char *path);

/* These two take the text whole, so * also matches a slash. */
bool matches_any(const char *text, const char *const *patterns, size_t count);
#define MATCHES_ANY(text, patterns) matches_any(text, patterns, ARRAY_SIZE(patterns))
/* In any case. Spaces part the patterns. */
bool fits_any(const char *text, const char *patterns);
