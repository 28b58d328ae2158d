/*
 * Enforces the limits on memory, CPU time and processes where no cgroup does. It polls /proc, more
 * often as a limit comes near, so a workload can overshoot between two polls.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "base/event_loop.h"
#include "init/supervisor/exec/pause.h"

struct supervisor;

struct watchdog {
	uint64_t next_poll;
	uint64_t last_poll;

	uint64_t cpu_ns;  /* used in all, at the last poll */
	int64_t cpu_debt; /* used beyond the share */
	bool is_pausing;
	struct pause pause;

	uint64_t shared_memory; /* on the whole machine, at the last poll */
	uint64_t unmapped;	/* upper bound on the memory that no process maps */
	uint64_t next_measurement;
	int *tmpfs; /* held open, since a workload can rename what is above a mount */
	size_t tmpfs_count;
};

int watchdog_open(struct supervisor *sup, struct vitro_error *err);
/* Called when a command has started. */
void watchdog_wake(struct supervisor *sup);
void watchdog_watch(const struct supervisor *sup, struct loop *loop);
void watchdog_step(struct supervisor *sup);
/* Notes the limits that were reached since the last poll. */
void watchdog_check_now(struct supervisor *sup);

/* Returns the memory that a cgroup could not reclaim. `largest` may be NULL. */
uint64_t measure_memory(const struct supervisor *sup, pid_t *largest);
