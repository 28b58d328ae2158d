#include "base/strlist.h"

#include <string.h>

#include "base/buffer.h"

void strlist_release(struct strlist *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i]);
	free(list->items);
	*list = (struct strlist){ 0 };
}

int strlist_take(struct strlist *list, char *text)
{
	if (!text)
		return -1;
	if (list->count + 2 > list->capacity) {
		size_t capacity = list->capacity ? 2 * list->capacity : 8;
		char **items = reallocarray(list->items, capacity, sizeof(*items));

		if (!items) {
			free(text);
			return -1;
		}
		list->items = items;
		list->capacity = capacity;
	}
	list->items[list->count++] = text;
	list->items[list->count] = NULL;
	return 0;
}

int strlist_add(struct strlist *list, const char *text)
{
	return strlist_take(list, strdup(text));
}

int strlist_add_all(struct strlist *list, const char *const *words)
{
	for (; *words; words++)
		TRY(strlist_add(list, *words));
	return 0;
}

int strlist_extend(struct strlist *list, const struct strlist *more)
{
	for (size_t i = 0; i < more->count; i++)
		TRY(strlist_add(list, more->items[i]));
	return 0;
}

int strlist_replace(struct strlist *list, const char *old, const char *new)
{
	for (size_t i = 0; i < list->count && old[0]; i++) {
		AUTO_BUFFER struct buffer text = { 0 };
		const char *rest = list->items[i];

		for (const char *at; (at = strstr(rest, old)); rest = at + strlen(old))
			TRY(buffer_printf(&text, "%.*s%s", (int)(at - rest), rest, new));
		TRY(buffer_printf(&text, "%s", rest));
		free(list->items[i]);
		list->items[i] = take_pointer(&text.data);
	}
	return 0;
}

bool strlist_has(const struct strlist *list, const char *text)
{
	for (size_t i = 0; i < list->count; i++)
		if (strcmp(list->items[i], text) == 0)
			return true;
	return false;
}

static int by_bytes(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void strlist_sort(struct strlist *list)
{
	if (list->count > 0)
		qsort(list->items, list->count, sizeof(*list->items), by_bytes);
}

bool strlist_has_sorted(const struct strlist *list, const char *text)
{
	return list->count > 0 && bsearch(&text, list->items, list->count, sizeof(text), by_bytes);
}

const char *env_get(const struct strlist *env, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = env->count; i-- > 0;)
		if (strncmp(env->items[i], name, length) == 0 && env->items[i][length] == '=')
			return env->items[i] + length + 1;
	return NULL;
}

static int compare_names(const char *a, const char *b)
{
	size_t length_a = strcspn(a, "=");
	size_t length_b = strcspn(b, "=");

	if (length_a != length_b)
		return length_a < length_b ? -1 : 1;
	return memcmp(a, b, length_a);
}

static int by_name_then_position(const void *left, const void *right)
{
	char **a = *(char **const *)left;
	char **b = *(char **const *)right;
	int order = compare_names(*a, *b);

	return order ? order : (a > b) - (a < b);
}

int env_deduplicate(struct strlist *env)
{
	AUTO_FREE char ***slots = calloc(env->count + 1, sizeof(*slots));
	size_t kept = 0;

	if (!slots)
		return -1;
	for (size_t i = 0; i < env->count; i++)
		slots[i] = &env->items[i];
	qsort(slots, env->count, sizeof(*slots), by_name_then_position);
	for (size_t i = 1; i < env->count; i++)
		if (compare_names(*slots[i - 1], *slots[i]) == 0)
			free(take_pointer(slots[i - 1]));
	for (size_t i = 0; i < env->count; i++)
		if (env->items[i])
			env->items[kept++] = env->items[i];
	if (env->items)
		env->items[kept] = NULL;
	env->count = kept;
	return 0;
}
