/* A live target, which gets each input over a connection of its own. */
#pragma once

#include "workflow/repro/trial.h"

/*
 * Starts the target's server if none runs. One that dies, hangs or logs a report is not kept. If
 * the last has died since its exchange was judged, `late`, which starts zeroed, gets its end.
 */
int service_exchange(struct target *target, struct text input, struct trial *trial,
		     struct trial *late, struct vitro_error *err);
void service_stop(struct target *target);
