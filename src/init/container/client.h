/* The engine's client program, as the bridge runs it. */
#pragma once

#include "proto/launch.h"

/* `streams` may be NULL, to leave it the bridge's own. Returns its pid. */
pid_t client_start(const struct container_plan *plan, const struct strlist *argv,
		   const int streams[3]);
/* Returns whether it ended by itself, and well. `output` is read, or it might never end. */
bool client_finish(pid_t pid, int output);
/* Both, for a command that says little. `output` may be NULL. */
bool client_run(const struct container_plan *plan, const struct strlist *argv,
		struct buffer *output);
