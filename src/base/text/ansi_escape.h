/* Recognises terminal escape sequences. */
#pragma once

#include <stddef.h>

/*
 * Returns the length of the sequence (colour, character set, title or hyperlink) at the start of
 * `text`, or 0 if there is no complete one. It never extends past a newline or into a UTF-8
 * character.
 */
size_t ansi_escape_length(const char *text, size_t size);
