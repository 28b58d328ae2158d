/* Minimizes the smallest input of each group in a summary. */
#pragma once

#include "workflow/repro/corpus.h"
#include "workflow/repro/minimize/minimize.h"

/*
 * Adds "minimized" to the groups. `model` has all but the name, the input and the token. Returns 1
 * if it was interrupted.
 */
int minimize_groups(const struct minimize_request *model, const struct corpus *corpus,
		    json_t *summary, struct vitro_error *err);
