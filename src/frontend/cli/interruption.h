/* Lets a signal cancel a workflow: both its programs and its pull. */
#pragma once

#include <vitro.h>

#include "frontend/cli/output/progress.h"

/* Starts zeroed. */
struct interruption {
	struct vitro_spec *spec;
	struct vitro_command *command;
	struct vitro_cancel *cancel;
	struct signals *signals;
};

/* The spec shows its pull on `bar`. After a failure there is nothing to end. */
int interruption_begin(struct interruption *interruption, struct vitro_spec *spec,
		       struct vitro_command *command, struct progress *bar,
		       struct vitro_error *err);
/* Takes back what the spec and the command were given. Returns the signal that cancelled, or 0. */
int interruption_end(struct interruption *interruption);
