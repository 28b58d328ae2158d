/* Mounting by descriptor, so that a link in an image cannot choose the place. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Names in the scaffold. */
#define ROOT_SITE "root"
#define SKELETON "skeleton"

/* A detached mount. `options` are NAME=VALUE, with commas. */
int make_tmpfs(const char *options, uint64_t attributes);
int attach_at(int tree, int place);
/* Mounts `place` on itself. */
int attach_read_only(int place);
/* Hides the directory `place` under an empty read-only one. */
int attach_empty(int place);
/* Makes the mount point if it is missing. */
int attach_in_root(int tree, int root, const char *path);
/* Neither the root itself nor any of /proc, which the supervisor relies on. */
bool may_be_covered(int place, int root);
