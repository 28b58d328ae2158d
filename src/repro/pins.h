/* The sanitizers' options, which are the same whatever the caller and the image have set. */
#pragma once

#include "repro/options.h"
#include "sandbox/stage.h"

int pin_environment(const struct vitro_repro *repro, const struct stage *stage, struct spawn *spawn,
		    struct vitro_error *err);
