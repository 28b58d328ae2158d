/* The escape sequences that programs print for terminals. */
#pragma once

#include <stddef.h>

/*
 * The length of the sequence that `text` starts with: a colour, a character set, a title or a link.
 * 0 unless a whole one is there. It never reaches past a newline, or into a character of UTF-8.
 */
size_t escape_length(const char *text, size_t size);
