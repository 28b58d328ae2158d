/* Gives a starting sandbox its project, on any engine. */
#pragma once

#include "engine/engine.h"

/* Pins the project in the sandbox's directory `dir`, unless that has one already. */
int launch_pin_project(const struct engine *engine, const struct sandbox_config *config,
		       const struct image *image, const struct fetch_options *fetch, int dir,
		       struct vitro_error *err);
/* Copies the pinned project into a new sandbox, unless the engine has mounted it. */
int launch_copy_project(const struct engine *engine, const struct sandbox_config *config, int dir,
			int control_fd, struct vitro_error *err);
/* Tells the spec's notice callback what the sandbox in `dir` did not get. */
int launch_report_project(const struct fetch_options *fetch, int dir, struct vitro_error *err);
