/* Runs one input repeatedly on one target. */
#pragma once

#include "workflow/repro/trial.h"

/*
 * At least this much output is captured, so that the verdict does not depend on the caller's output
 * limit.
 */
#define MIN_CAPTURE_BYTES (256U << 10)

struct judged_trial {
	struct trial trial;
	struct verdict verdict;
	bool is_set;
};

struct series {
	uint64_t total;
	uint64_t counts[STATUS_CRASH + 1];
	/* Each holds the first trial that had the most severe status. */
	struct judged_trial worst;
	struct judged_trial earlier_death; /* a server that died between two connections */
	bool needs_earlier_inputs;	   /* the server crashes only if it was sent those first */
};

#define AUTO_SERIES AUTO(series_release)

void series_release(struct series *series);
/* `series` starts zeroed. */
int series_run(struct repro_target *target, struct slice input, struct series *series,
	       struct vitro_error *err);
/* Returns the members of a record that describe the runs. */
json_t *series_to_json(const struct series *series);
