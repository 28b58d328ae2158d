/* A list of owned strings. A zeroed list is empty, and `items`, once set, ends with NULL. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/cleanup.h"

struct strlist {
	char **items;
	size_t count;
	size_t capacity;
};

#define AUTO_STRLIST AUTO(strlist_release)
/* An array of strings that ends with NULL. */
#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

void strlist_release(struct strlist *list);
int strlist_add(struct strlist *list, const char *text);
/*
 * Takes ownership of `text`, even on failure. It fails if `text` is NULL, so the result of an
 * allocation can be passed directly.
 */
int strlist_take(struct strlist *list, char *text);
/* `words` ends with NULL. */
int strlist_add_all(struct strlist *list, const char *const *words);
int strlist_extend(struct strlist *list, const struct strlist *more);
/* Replaces each occurrence of `old` in each item. */
int strlist_replace(struct strlist *list, const char *old, const char *new);
bool strlist_has(const struct strlist *list, const char *text);
/* Sorts bytewise, regardless of the locale. */
void strlist_sort(struct strlist *list);
bool strlist_has_sorted(const struct strlist *list, const char *text);

/* Looks up `name` in a list of NAME=VALUE entries. The last entry with that name wins. */
const char *env_get(const struct strlist *env, const char *name);
/* Drops every entry that a later one overrides. */
int env_deduplicate(struct strlist *env);
