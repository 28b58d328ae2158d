/* A connection to a server on the sandbox's loopback, relayed to and from a request's pipes. */
#pragma once

#include "init/supervisor/doors.h"

int connection_start(struct supervisor *sup, struct call *call, const struct frame *frame,
		     struct vitro_error *err);
void connections_watch(const struct supervisor *sup, struct loop *loop);
void connections_step(struct supervisor *sup, const struct loop *loop);
