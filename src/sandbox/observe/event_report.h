/* The JSON form of observed events, which the vitro.events/1 and vitro.audit/1 reports share. */
#pragma once

#include "sandbox/observe/connections.h"
#include "sandbox/observe/observe.h"

#define PROXY_GAP_FORMAT "the proxy kept only its last %zu attempts"

/* Returns the requests that the proxy received while the command ran. */
const struct connections *result_connections(const struct vitro_result *result);
/*
 * Returns an object with the lists "commands", "connections", "lookups", "listeners", "escapes" and
 * "leftover_processes", or NULL if memory ran out.
 */
json_t *event_lists_to_json(const struct vitro_result *result, const struct observations *seen);
