/* Gives a server the inputs after the present one too, and keeps their series until they are due.
 */
#pragma once

#include "workflow/repro/blame.h"
#include "workflow/repro/corpus.h"

struct read_ahead {
	struct sent_input *inputs;
	size_t count;
	size_t first; /* the index in the corpus of inputs[0] */
};

void read_ahead_release(struct read_ahead *ahead);
/* Gives the series of the corpus's entry `index`, which holds `bytes`. `series` must be zeroed. */
int read_ahead_take(struct read_ahead *ahead, struct repro_target *target,
		    const struct corpus *corpus, size_t index, struct slice bytes,
		    struct series *series, struct vitro_error *err);
