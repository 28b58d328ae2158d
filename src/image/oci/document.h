/* Parses untrusted JSON: indexes, manifests, configurations and tokens. */
#pragma once

#include <jansson.h>

#include "base/buffer.h"

/* Parses an object or an array. `what` names the document in the error. */
int document_parse(const struct buffer *bytes, const char *what, json_t **json,
		   struct vitro_error *err);
/* Appends the text of `json`, which may be NULL because memory ran out. */
int document_write(const json_t *json, struct buffer *out, struct vitro_error *err);
