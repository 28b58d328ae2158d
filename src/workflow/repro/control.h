/* Makes the control run, which shows whether a report on stderr is the runtime's own. */
#pragma once

#include "workflow/repro/trial.h"
#include "workflow/repro/verdict.h"

/* Runs the input again and updates the verdict. It stops the target's server. */
int control_run(struct repro_target *target, struct slice input, struct verdict *verdict,
		struct vitro_error *err);
