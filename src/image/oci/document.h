/* Parses untrusted JSON: indexes, manifests, configurations and tokens. */
#pragma once

#include <jansson.h>
#include <string.h>

#include "base/buffer.h"

/* Parses an object or an array. `what` names the document in the error. */
int document_parse(const struct buffer *bytes, const char *what, json_t **json,
		   struct vitro_error *err);
/* Appends the text of `json`, which may be NULL because memory ran out. */
int document_write(const json_t *json, struct buffer *out, struct vitro_error *err);

/* Returns the string under `key`, or NULL if there is none or `object` is not an object. */
static inline const char *document_text(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);
	const char *text = json_string_value(value);

	/* A string that contains a NUL would be silently truncated. */
	return text && strlen(text) == json_string_length(value) ? text : NULL;
}

/* Returns `otherwise` if the string is missing or empty. */
static inline const char *document_text_or(const json_t *object, const char *key,
					   const char *otherwise)
{
	const char *text = document_text(object, key);

	return text && *text ? text : otherwise;
}
