#pragma once

#include <stdbool.h>

/*
 * Whether an absolute path looks like a program's own configuration, by its name and place. What
 * the C library, Node and Python look for in every program does not.
 */
bool is_config_path(const char *path);
