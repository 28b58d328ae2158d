/* Matches path globs: *, ? and [...] within a name, and ** for any number of directories. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

/*
 * Returns the length of the leading directories without wildcards, including the last slash. `glob`
 * must be clean and absolute.
 */
size_t glob_fixed_length(const char *glob);
/* Returns how many directory levels `pattern` can match, or UINT_MAX if there is no limit. */
unsigned glob_depth(const char *pattern);
/* `pattern` and `path` must be relative. A leading dot is not special. */
bool glob_matches(const char *pattern, const char *path);
/*
 * Like glob_matches(), with Docker's two additions: a match on a directory covers everything below
 * it, and a name that starts with **, such as **.log, matches at any depth.
 */
bool glob_matches_dockerignore(const char *pattern, const char *path);

/*
 * These are building blocks for other glob syntaxes. The first skips the first component of a path
 * or pattern, and the second matches only the first components.
 */
const char *glob_next_name(const char *path);
bool glob_name_matches(const char *pattern, const char *path);

/* These two match the text as a whole, so * also matches a slash. */
bool matches_any(const char *text, const char *const *patterns, size_t count);
#define MATCHES_ANY(text, patterns) matches_any(text, patterns, ARRAY_SIZE(patterns))
/* Like matches_any(), but ignores case and takes the patterns separated by spaces. */
bool matches_any_nocase(const char *text, const char *patterns);
