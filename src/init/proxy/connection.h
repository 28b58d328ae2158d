#pragma once

#include "proto/launch.h"

/*
 * Serves one connection to the proxy, to its end. `undecided` is closed as soon as the attempt is
 * on record, which the result of a command that has just ended waits for.
 */
void passage_serve(const struct network_plan *plan, int from_workload, int to_workload,
		   int undecided);
