/* Reading JSON that came from outside: indexes, manifests, configurations and tokens. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* Gives an object or an array. `what` names the document in the error. */
int document_parse(const struct buffer *bytes, const char *what, json_t **json,
		   struct vitro_error *err);
/* Appends the text of `json`, which may be NULL because memory ran out. */
int document_write(const json_t *json, struct buffer *out, struct vitro_error *err);

/* NULL unless `object` is one, and has a string under `key`. */
static inline const char *document_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}
