/* Attaches to containers that vitro did not start. engine.h describes each function. */
#pragma once

#include "engine/engine.h"

int container_plan_attach(const struct engine *engine, const char *container,
			  struct attached_container *attached, struct plan *plan,
			  struct vitro_error *err);
int container_check_attached(const struct engine *engine, const struct attached_container *attached,
			     struct vitro_error *err);
