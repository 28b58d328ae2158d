/* The native engine's part in snapshots and forks. engine.h describes the operations. */
#pragma once

#include "engine/engine.h"

/* Has the plan mount the snapshot that the sandbox in `dir` starts from, if there is one. */
int snapshots_plan(struct native_plan *plan, int dir, struct vitro_error *err);

int native_prepare_fork(const struct engine *engine, int parent_dir, int dir,
			struct vitro_error *err);
int native_reset_files(const struct engine *engine, const struct scratch *state,
		       struct vitro_error *err);
