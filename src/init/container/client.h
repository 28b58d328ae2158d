/* Runs the engine's client program for the bridge. */
#pragma once

#include "proto/launch.h"

/* Starts the client and returns its PID. If `streams` is NULL, it inherits the bridge's streams. */
pid_t client_start(const struct container_plan *plan, const struct strlist *argv,
		   const int streams[3]);
/*
 * Returns whether the client exited by itself with status 0. Drains `output`, so that it cannot
 * block on that.
 */
bool client_finish(pid_t pid, int output);
/* Starts and waits for a command with little output. `output` may be NULL. */
bool client_run(const struct container_plan *plan, const struct strlist *argv,
		struct buffer *output);
