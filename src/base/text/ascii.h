/* ASCII character tests that, unlike those of <ctype.h>, do not depend on the locale. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/text/affix.h"

#define UPPER_CASE "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define ALPHANUMERIC UPPER_CASE LOWER_CASE DIGITS
#define WHITE_SPACE " \t\r\n"

static inline bool is_one_of(char letter, const char *letters)
{
	return letter && strchr(letters, letter);
}

static inline char ascii_lower(char letter)
{
	return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}
