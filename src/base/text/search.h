/* Searches a text for any of several words. Each list ends with NULL. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* Returns the first of `words` that occurs in `text`, or NULL. */
static inline const char *find_any(const char *text, const char *const *words)
{
	while (*words && !strstr(text, *words))
		words++;
	return *words;
}

static inline bool contains_any_nocase(const char *text, const char *const *words)
{
	while (*words && !strcasestr(text, *words))
		words++;
	return *words;
}
