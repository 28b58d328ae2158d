/* Reads JSON of uncertain shape. A member that is missing or of the wrong type reads as empty. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Declares `item`, and its index `item_at`, for the loop. */
#define FOR_EACH(item, array)                                                     \
	for (size_t item##_at = 0, item##_once = 1; item##_once; item##_once = 0) \
		for (const json_t *(item); ((item) = json_array_get(array, item##_at)); item##_at++)

/* Returns NULL unless `value` is a string without a NUL, at which C would silently cut it. */
const char *json_c_string(const json_t *value);

/*
 * In all of these, `path` is a key, or several with dots between them. For a key that may itself
 * contain a dot, use json_object_get().
 */
json_t *member(const json_t *object, const char *path);
/* Never returns NULL. */
const char *text_at(const json_t *object, const char *path);
/* Returns NULL where json_c_string() does. */
const char *string_at(const json_t *object, const char *path);
bool member_equals(const json_t *object, const char *path, const char *text);
bool is_true_at(const json_t *object, const char *path);
json_int_t integer_at(const json_t *object, const char *path);
/* Returns a value from 0 to 2^53, so that sums cannot overflow, or -1 if it is not a number. */
int64_t amount_at(const json_t *object, const char *path);
/* Like amount_at(), but returns 0 if it is not a number. */
uint64_t count_at(const json_t *object, const char *path);
