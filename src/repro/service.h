/* A live target, which gets each input over a connection of its own. */
#pragma once

#include "repro/trial.h"

/* Starts the target's server if none runs. One that dies, hangs or logs a report is not kept. */
int service_exchange(struct target *target, struct text input, struct trial *trial,
		     struct vitro_error *err);
void service_stop(struct target *target);
