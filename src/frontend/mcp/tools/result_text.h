/* What happened to a command, in words for a model. */
#pragma once

#include <jansson.h>
#include <vitro.h>

/* In each, 0 is none. */
struct allowance {
	uint64_t timeout_ms;
	uint64_t longest_ms; /* that a call can have */
};

/*
 * `report` is the result as JSON, whose output is cut as the account's is. Returns a string, or
 * NULL if memory ran out.
 */
json_t *account_of(const struct vitro_result *result, json_t *report,
		   const struct allowance *allowance);
