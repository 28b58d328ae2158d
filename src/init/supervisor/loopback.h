/*
 * Connections on the sandbox's loopback, each relayed to and from a request's pipes: those that the
 * host makes to a server inside, and those that the workload makes to the proxy.
 */
#pragma once

#include "init/supervisor/dispatch.h"
#include "proto/messages.h"

/* Those that wait to be passed to the proxy, which records them. */
struct refusals {
	struct arrival *items;
	size_t count;
};

int connections_open(struct supervisor *sup, struct vitro_error *err);
int connection_start(struct supervisor *sup, struct incoming_request *call,
		     const struct frame *frame, struct vitro_error *err);
int connection_await(struct supervisor *sup, struct incoming_request *call,
		     const struct frame *frame, struct vitro_error *err);
void connections_watch(const struct supervisor *sup, struct loop *loop);
void connections_step(struct supervisor *sup, const struct loop *loop);
void refusals_add(struct supervisor *sup, const struct arrival *refusal);
bool refusals_are_full(const struct supervisor *sup);
/* Returns whether the workload has made an attempt that has not been recorded yet. */
bool connections_are_unrecorded(const struct supervisor *sup);
