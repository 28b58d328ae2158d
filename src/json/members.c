#include "json/members.h"

#include <stdio.h>
#include <string.h>

const char *json_c_string(const json_t *value)
{
	const char *text = json_string_value(value);

	return text && strlen(text) == json_string_length(value) ? text : NULL;
}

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

const char *string_at(const json_t *object, const char *path)
{
	return json_c_string(member(object, path));
}

bool member_equals(const json_t *object, const char *path, const char *text)
{
	return strcmp(text_at(object, path), text) == 0;
}

bool is_true_at(const json_t *object, const char *path)
{
	return json_is_true(member(object, path));
}

json_int_t integer_at(const json_t *object, const char *path)
{
	return json_integer_value(member(object, path));
}

int64_t amount_at(const json_t *object, const char *path)
{
	const json_t *number = member(object, path);
	const double value = json_number_value(number);

	if (!json_is_number(number) || value < 0)
		return -1;
	return (int64_t)(value < 0x1p53 ? value : 0x1p53);
}

uint64_t count_at(const json_t *object, const char *path)
{
	const int64_t amount = amount_at(object, path);

	return amount < 0 ? 0 : (uint64_t)amount;
}
