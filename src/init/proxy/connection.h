#pragma once

#include "proto/launch.h"

/*
 * Serves one proxy connection until it ends. `recorded_fd` is closed as soon as the attempt has
 * been recorded. The result of a command that has just ended waits for that.
 */
void proxy_connection_serve(const struct network_plan *plan, int from_workload, int to_workload,
			    int recorded_fd);
