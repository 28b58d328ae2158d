#pragma once

#include "json/text.h"

/* {kind, message, hint} */
json_t *error_to_json(const struct vitro_error *err);
