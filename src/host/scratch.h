/*
 * Directories that last as long as someone holds their lease: those of one-shot sandboxes, and of
 * anything that is half made. What a killed process leaves there, the next sweep removes.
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
/* Gives up the lease. The directory is then a leftover, unless it was renamed away. */
void scratch_release(struct scratch *scratch);
/* Makes a leftover of the directory `name` in `dir`, in one atomic step. */
int scratch_discard(int dir, const char *name, struct vitro_error *err);
/* Removes every leftover, whichever of the caller's ids own its files. Returns how many. */
int scratch_sweep(struct vitro_error *err);
/* For a caller that has other work to do: the leftovers may hold many files. */
void scratch_sweep_in_background(void);
