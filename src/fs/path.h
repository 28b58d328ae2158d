/* Paths as text, and opening them so that a link cannot lead astray. */
#pragma once

#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/types.h>

#include "base/descriptor.h"
#include "base/strlist.h"

/*
 * `path` made absolute from `base`, without ".", ".." or doubled and trailing slashes. This looks
 * at no file, so it is for paths whose links do not matter or are resolved later. NULL: no memory.
 */
char *path_clean(const char *base, const char *path);
/* Whether clean `path` is `dir` or lies below it. */
bool path_is_within(const char *path, const char *dir);
bool path_is_within_any(const char *path, const struct strlist *dirs);
const char *path_last_name(const char *path);

/* openat2() with RESOLVE_ flags. Adds O_CLOEXEC, and gives a new file the mode 0644. */
int open_resolved(int dir, const char *path, int flags, unsigned resolve);
/* As if `root` were "/", and never through /proc's links to open files. */
int open_in_root(int root, const char *path, int flags);
/* As `mkdir -p` below `root`, resolving as open_in_root() does. Returns an O_PATH descriptor. */
int make_dirs_in_root(int root, const char *path, mode_t mode);

/* `name` may be "". */
bool is_mount(int dir, const char *name);
/* Whether every user may read a file of this mode, or list and enter a directory. */
bool is_public_mode(mode_t mode);
