/* Reads JSON of uncertain shape. A member that is missing or of the wrong type reads as empty. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

/* Declares `item`, and its index `item_at`, for the loop. */
#define FOR_EACH(item, array)                                                     \
	for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
		for (const json_t *(item); ((item) = json_array_get(array, item##_at)); item##_at++)

/* In all of these, `path` is a key, or several with dots between them. */
json_t *member(const json_t *object, const char *path);
const char *text_at(const json_t *object, const char *path);
json_int_t integer_at(const json_t *object, const char *path);
bool member_equals(const json_t *object, const char *path, const char *text);
