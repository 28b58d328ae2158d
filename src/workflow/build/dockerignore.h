/* Matches paths against the patterns of a .dockerignore file. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/strlist.h"

#define IGNORE_FILE ".dockerignore"
#define IGNORE_MAX_PATTERNS 4096U

/* Appends the patterns in the directory's .dockerignore, if it has one. */
int ignore_load(int dir, struct strlist *patterns, struct vitro_error *err);
/* Appends the patterns in `text`, which it modifies. */
int ignore_parse(char *text, struct strlist *patterns, struct vitro_error *err);

/*
 * `path` is relative to the directory. The last pattern that matches it or one of its parents
 * decides.
 */
bool is_ignored(const struct strlist *patterns, const char *path);
/* Whether a "!" pattern could bring back something below the ignored directory `path`. */
bool may_hold_exception(const struct strlist *patterns, const char *path);
/* Whether a "!" pattern names `path` itself, and not just a directory above it or every file. */
bool is_explicitly_included(const struct strlist *patterns, const char *path);
/* Appends a line whose pattern matches just `path`. */
int ignore_write_path(struct buffer *text, const char *path);
