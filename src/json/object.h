/* Builds an object from a table, which is easier to read than json_pack() with many members. */
#pragma once

#include "json/text.h"

struct json_member {
	const char *key;
	json_t *value;
};

/* Takes ownership of the values. Returns NULL if one of them is NULL, or if memory runs out. */
static inline json_t *json_object_of(const struct json_member *members)
{
	json_t *object = json_object();

	for (; members->key; members++)
		object = json_with(object, members->key, members->value);
	return object;
}
