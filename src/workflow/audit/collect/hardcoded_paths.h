/* Finds paths in a text that exist only on its author's machine. */
#pragma once

#include <stddef.h>

/* Returns -1 to end the search with a failure. */
typedef int path_taker(void *context, size_t line, const char *path, const char *suggestion);

/* The name `file` determines what kind of text this is. */
int find_hardcoded_paths(const char *file, const char *text, path_taker *take, void *context);
