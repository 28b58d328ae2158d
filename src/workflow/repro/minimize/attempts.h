/* Runs several inputs at once, to see whether each crashes with a given token. */
#pragma once

#include "workflow/repro/trial.h"

struct attempt {
	struct buffer input;
	/* It stops when it has crashed that often, or has used its runs since its last crash. */
	unsigned crashes_wanted;
	unsigned runs_allowed;

	unsigned crashes;
	unsigned runs;
	uint64_t longest_ns; /* of the runs that crashed */
	int status;
	struct vitro_error failure;
};

/* Each run gets a copy of `target`, and so a server of its own. Fails as the first attempt did. */
int attempts_run(const struct repro_target *target, uint64_t token, struct attempt *attempts,
		 size_t count, size_t parallel, struct vitro_error *err);

static inline bool attempt_has_succeeded(const struct attempt *attempt)
{
	return attempt->crashes == attempt->crashes_wanted;
}
