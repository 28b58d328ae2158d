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

void strlist_release(struct strlist *list);
int strlist_add(struct strlist *list, const char *text);
/* Takes `text` over, also on failure. A NULL `text` is a failure, so allocations can be nested. */
int strlist_take(struct strlist *list, char *text);
int strlist_extend(struct strlist *list, const struct strlist *more);
bool strlist_has(const struct strlist *list, const char *text);
/* By bytes, whatever the locale. */
void strlist_sort(struct strlist *list);

/* For lists of NAME=VALUE. The last entry of a name counts. */
const char *env_get(const struct strlist *env, const char *name);
/* Drops every entry that a later one overrides. */
int env_settle(struct strlist *env);
