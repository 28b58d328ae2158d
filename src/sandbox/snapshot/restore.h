/*
 * Carries out a rollback or a fork that a sandbox's directory records as pending. Every launch
 * calls these with the files lease, so one that was killed is finished before anything sees the
 * files.
 */
#pragma once

#include "engine/engine.h"

/* Discards the old files. Returns 1 if restore_finish() must follow once the sandbox is up. */
int restore_begin(const struct engine *engine, const struct scratch *state,
		  struct vitro_error *err);
/* `project` is where the sandbox has its project, or NULL. */
int restore_finish(int control_fd, int sandbox_dir, const char *project, struct vitro_error *err);
