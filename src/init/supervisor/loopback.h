/*
 * Connections on the sandbox's loopback, each relayed to and from a request's pipes: those that the
 * host makes to a server inside, and those that the workload makes to the proxy.
 */
#pragma once

#include "init/supervisor/dispatch.h"

int connections_open(struct supervisor *sup, struct vitro_error *err);
int connection_start(struct supervisor *sup, struct incoming_request *call,
		     const struct frame *frame, struct vitro_error *err);
int connection_await(struct supervisor *sup, struct incoming_request *call,
		     const struct frame *frame, struct vitro_error *err);
void connections_watch(const struct supervisor *sup, struct loop *loop);
void connections_step(struct supervisor *sup, const struct loop *loop);
/* Returns whether the workload has sent the proxy a request that has not been recorded yet. */
bool connections_are_unrecorded(const struct supervisor *sup);
