/* Runs the target as a server, which gets each input over a separate connection. */
#pragma once

#include "workflow/repro/trial.h"

/*
 * Starts the target's server if it is not running. A server that dies, hangs or logs a report is
 * not reused. If the previous server died after its exchange was judged, its exit is stored in
 * `earlier_death`, which must be zeroed.
 */
int service_exchange(struct repro_target *target, struct slice input, struct trial *trial,
		     struct trial *earlier_death, struct vitro_error *err);
void service_stop(struct repro_target *target);
