#pragma once

#include "proto/launch.h"

/*
 * Serves one connection until it ends. `target` is where the workload connected to, or NULL if it
 * asks for a host as the client of an HTTP proxy does. `request_fd` is that of its FRAME_ACCEPT.
 */
void proxy_connection_serve(const struct network_plan *plan, const struct endpoint *target,
			    int from_workload, int to_workload, int request_fd);
