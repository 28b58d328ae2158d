/* Pauses a workload with SIGSTOP. Parents stop first, so a shell's job control does not notice. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

struct supervisor;

/* Lists the paused processes in order. A process that was already stopped is left out. */
struct pause {
	pid_t *pids;
	size_t count;
	unsigned passes;
};

/* A further call stops the processes that have started or been continued since the last one. */
void pause_workload(const struct supervisor *sup, struct pause *pause);
void pause_end(struct pause *pause);
