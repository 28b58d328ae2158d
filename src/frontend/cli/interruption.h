/* Lets a signal cancel a workflow, including its programs and its image pull. */
#pragma once

#include <vitro.h>

#include "frontend/cli/output/progress.h"

/* Must be zero-initialized. */
struct interruption {
	struct vitro_spec *spec;
	struct vitro_command *command;
	struct vitro_cancel *cancel;
	struct signals *signals;
};

/* Pull progress is shown on `bar`. After a failure, interruption_end() is not needed. */
int interruption_begin(struct interruption *interruption, struct vitro_spec *spec,
		       struct vitro_command *command, struct progress *bar,
		       struct vitro_error *err);
/*
 * Clears the spec's progress callback and the command's cancel token. Returns the signal that
 * cancelled, or 0.
 */
int interruption_end(struct interruption *interruption);
