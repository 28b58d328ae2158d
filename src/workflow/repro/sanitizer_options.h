/* Sets the sanitizers' options, overriding whatever the caller and the image have set. */
#pragma once

#include "sandbox/pool/stage.h"
#include "workflow/repro/options.h"

int sanitizer_options_apply(const struct vitro_repro *repro, const struct stage *stage,
			    struct spawn *spawn, struct vitro_error *err);
