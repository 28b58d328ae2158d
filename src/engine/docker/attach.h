/* Attaches to containers that vitro did not start. engine.h describes each function. */
#pragma once

#include "engine/engine.h"

int stranger_plan_visit(const struct engine *engine, const char *container,
			struct stranger *stranger, struct plan *plan, struct vitro_error *err);
int stranger_check(const struct engine *engine, const struct stranger *stranger,
		   struct vitro_error *err);
