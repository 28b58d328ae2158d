/* Mounts by descriptor, so that a symbolic link in an image cannot redirect a mount. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Directories in the staging tmpfs. */
#define NEW_ROOT "root"
#define SKELETON "skeleton"

/* Returns a detached mount. `options` is a comma-separated list of NAME=VALUE. */
int make_tmpfs(const char *options, uint64_t attributes);
int attach_at(int tree, int place);
/* Mounts `place` on itself. */
int attach_read_only(int place);
/* Hides the directory `place` under an empty read-only one. */
int attach_empty(int place);
/* Makes the mount point if it is missing. */
int attach_in_root(int tree, int root, const char *path);
/* Returns false for the root itself and for anything in /proc, which the supervisor relies on. */
bool may_be_covered(int place, int root);
