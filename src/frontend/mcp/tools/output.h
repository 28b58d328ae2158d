/* Truncates a command's output to fit in one reply. */
#pragma once

#include <vitro.h>

#include "frontend/mcp/tools/excerpt.h"

struct output {
	struct excerpt out, err;
};

/* Truncates `report`, the result as JSON, in the same way. Returns false if memory ran out. */
bool output_fit(struct output *output, const struct vitro_result *result, json_t *report);
