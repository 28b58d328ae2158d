/* Converts an error to JSON. */
#pragma once

#include "json/text.h"

/* Returns the object {kind, message, hint}. */
json_t *error_to_json(const struct vitro_error *err);
