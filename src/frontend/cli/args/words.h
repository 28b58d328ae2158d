/* Shell-style word splitting. */
#pragma once

#include <vitro.h>

/*
 * Splits text as a shell does, by spaces, quotes and backslashes, but expands nothing. The list
 * ends with NULL, and is one allocation with its words.
 */
int words_split(const char *text, char ***words, struct vitro_error *err);
