/* All the runs of one input on one target. */
#pragma once

#include "workflow/repro/trial.h"

/* What is judged must not depend on how much of it the caller wants to see. */
#define LEAST_CAPTURE (256U << 10)

struct judged_trial {
	struct trial trial;
	struct verdict verdict;
	bool is_set;
};

struct series {
	uint64_t total;
	uint64_t counts[STATUS_CRASH + 1];
	/* Of each kind, the one that says most: the first of the worst. */
	struct judged_trial worst;
	struct judged_trial late; /* the end of a server, between two connections */
};

#define AUTO_SERIES AUTO(series_release)

void series_release(struct series *series);
/* `series` starts zeroed. */
int series_run(struct target *target, struct text input, struct series *series,
	       struct vitro_error *err);
/* The members of a record that tell of the runs. */
json_t *series_to_json(const struct series *series);
