/* The sanitizers' options, which are the same whatever the caller and the image have set. */
#pragma once

#include "protocol/messages.h"
#include "repro/options.h"

/* `logs` is the folder in the sandbox that reports are to go to. */
int pin_environment(const struct vitro_repro *repro, const char *logs, struct spawn *spawn,
		    struct vitro_error *err);
