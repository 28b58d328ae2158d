/*
 * Temporary directories that last as long as someone holds their lease. They hold one-shot
 * sandboxes and anything still under construction. The next sweep removes what a killed process
 * leaves behind.
 */
#pragma once

#include "base/error.h"
#include "fs/lease.h"

#define SCRATCH_PART "run"

struct scratch {
	char id[ID_DIGITS + 1]; /* random, and the directory's name */
	int parent;
	int dir;
	int lease;
};

#define SCRATCH_INIT                                 \
	{                                            \
		.parent = -1, .dir = -1, .lease = -1 \
	}

int scratch_create(struct scratch *scratch, struct vitro_error *err);
/* Releases the lease. The next sweep removes the directory, unless it has been renamed. */
void scratch_release(struct scratch *scratch);
/* Atomically moves the directory `name` in `dir` to where the next sweep removes it. */
int scratch_discard(int dir, const char *name, struct vitro_error *err);
/* Removes every unowned directory, even if subordinate ids own its files. Returns the count. */
int scratch_sweep(struct vitro_error *err);
/* The same, but a large directory only loses its pins at once, and is deleted in the background. */
int scratch_sweep_deferring(struct vitro_error *err);
/* Sweeps without waiting, since the directories may hold many files. */
void scratch_sweep_in_background(void);
