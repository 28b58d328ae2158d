/* The patterns of --exclude and --include, which are written as in .gitignore. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

/* Checks `pattern`, and adds it in the form that the other functions take. */
int patterns_add(struct strlist *patterns, const char *pattern, struct vitro_error *err);
/* `path` is relative to the project. */
bool patterns_match(const struct strlist *patterns, const char *path, bool is_directory);
/* Returns whether a pattern matches the file `path` or a directory above it. */
bool patterns_cover(const struct strlist *patterns, const char *path);
/* Returns whether a pattern spells out a way into the directory `path`. */
bool patterns_lead_into(const struct strlist *patterns, const char *path);
