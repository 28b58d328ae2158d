/* Recognizes configuration files among the paths that a program opens. */
#pragma once

#include <stdbool.h>

/*
 * Whether an absolute path looks like a program's own configuration, by its name and location.
 * Files that the C library, Node and Python look for in every program are excluded.
 */
bool is_config_path(const char *path);
