/* The list of persistent sandboxes, for a workflow that adds to it. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* Takes ownership of the sandbox's row, which may be NULL, and returns it or NULL. */
typedef json_t *row_extender(const struct vitro_sandbox *sandbox, json_t *row);

int sandbox_list(const char *engine_name, row_extender *extend, char **json,
		 struct vitro_error *err);
