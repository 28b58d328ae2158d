/* Finds programs and their interpreters, as the shell and the kernel do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The kernel reads this much of a "#!" line. */
#define SHEBANG_MAX 256

/*
 * Writes the next place for `name` to `path`, and advances `*dirs`, which is a value of PATH or
 * NULL. Returns false after the last. An empty entry means ".", and a path that does not fit is
 * skipped.
 */
bool search_path_next(const char **dirs, const char *name, char *path, size_t size);
/* Whether `path` is a regular file that this process may execute. */
bool is_executable_file(const char *path);
/* Reads the interpreter of a script. As for the kernel, a carriage return is part of its name. */
bool read_shebang(int fd, char interpreter[SHEBANG_MAX]);
