#include "json/members.h"

#include <stdio.h>
#include <string.h>

json_t *member(const json_t *object, const char *path)
{
	for (const char *dot; (dot = strchr(path, '.')); path = dot + 1) {
		char key[64];

		snprintf(key, sizeof(key), "%.*s", (int)(dot - path), path);
		object = json_object_get(object, key);
	}
	return json_object_get(object, path);
}

const char *text_at(const json_t *object, const char *path)
{
	const char *text = json_string_value(member(object, path));

	return text ? text : "";
}

bool member_equals(const json_t *object, const char *path, const char *text)
{
	return strcmp(text_at(object, path), text) == 0;
}

json_int_t integer_at(const json_t *object, const char *path)
{
	return json_integer_value(member(object, path));
}
