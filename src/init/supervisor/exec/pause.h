/* Stops a workload for a moment, in such a way that a shell's job control does not notice. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct supervisor;

/* The processes that were stopped, in order. Those that already were stay as they are. */
struct pause {
	pid_t *pids;
	size_t count;
	unsigned passes;
};

/* May be called again, for those that have started or been continued since. */
void pause_workload(const struct supervisor *sup, struct pause *pause);
void pause_end(struct pause *pause);
