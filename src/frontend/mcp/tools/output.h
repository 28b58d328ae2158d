/* A command's output, cut to what one answer can carry. */
#pragma once

#include <vitro.h>

#include "frontend/mcp/tools/excerpt.h"

struct output {
	struct excerpt out, err;
};

/* Cuts `report`, the result as JSON, to match. Returns false if memory ran out. */
bool output_fit(struct output *output, const struct vitro_result *result, json_t *report);
