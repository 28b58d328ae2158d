/* Compares strings that may be NULL. */
#pragma once

#include <stdbool.h>
#include <string.h>

static inline bool is_same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}
