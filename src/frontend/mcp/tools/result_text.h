/* Describes a command's result in text for a model. */
#pragma once

#include <jansson.h>
#include <vitro.h>

/* In both fields, 0 means no limit. */
struct call_timeouts {
	uint64_t timeout_ms;
	uint64_t longest_ms; /* the longest timeout that a call can ask for */
};

/*
 * `report` is the result as JSON. Its output is truncated in the same way as the text. Returns a
 * string, or NULL if memory ran out.
 */
json_t *result_text(const struct vitro_result *result, json_t *report,
		    const struct call_timeouts *timeouts);
