/* Finds paths in a text that exist only on its author's machine. */
#pragma once

#include <stddef.h>

/* Returns -1 to end the search with a failure. */
typedef int hardcoded_path_callback(void *context, size_t line, const char *path,
				    const char *suggestion);

/* The name `file` determines what kind of text this is. */
int find_hardcoded_paths(const char *file, const char *text, hardcoded_path_callback *callback,
			 void *context);
