/* Manipulates paths, and opens them without letting symbolic links escape a directory. */
#pragma once

#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/descriptor.h"
#include "base/strlist.h"

/*
 * Returns `path` made absolute against `base`, without ".", ".." or repeated and trailing slashes,
 * or NULL if memory runs out. This is purely lexical, so use it only where symbolic links do not
 * matter or are resolved later.
 */
char *path_clean(const char *base, const char *path);
/* Returns whether `path`, which must be clean, is `dir` or lies below it. */
bool path_is_within(const char *path, const char *dir);
bool path_is_within_any(const char *path, const struct strlist *dirs);
const char *path_last_name(const char *path);

/* Calls openat2() with RESOLVE_ flags. Adds O_CLOEXEC, and gives a new file the mode 0644. */
int open_resolved(int dir, const char *path, int flags, unsigned resolve);
/* Opens `path` as if `root` were "/". It never follows the magic links in /proc. */
int open_in_root(int root, const char *path, int flags);
/* Like `mkdir -p` in `root`, resolving as open_in_root() does. Returns an O_PATH descriptor. */
int make_dirs_in_root(int root, const char *path, mode_t mode);

/* Returns whether `name` is a mount point. An empty `name` means `dir` itself. */
bool is_mount(int dir, const char *name);
/* Returns whether every user may read a file of this mode, or list and enter a directory. */
bool is_public_mode(mode_t mode);
bool is_same_file(const struct stat *a, const struct stat *b);
/* Returns whether an errno value says that a path leads nowhere for this process. */
bool is_inaccessible(int cause);
