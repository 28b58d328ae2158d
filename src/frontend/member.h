/* Reads members of a JSON report. A member that is missing or of another type reads as "" or 0. */
#pragma once

#include <jansson.h>

static inline const char *member_text(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	return text ? text : "";
}

static inline json_int_t member_integer(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}
