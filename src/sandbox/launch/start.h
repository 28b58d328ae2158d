/* The steps of a start and a restart that a fork and a rollback also take. */
#pragma once

#include "sandbox/store/handle.h"

/*
 * Starts a sandbox in a new state directory, and releases that. `name` may be NULL. So may `spec`,
 * if the directory already has the sandbox's files and their baseline.
 */
int sandbox_start_new(struct scratch *state, const char *name, const struct vitro_spec *spec,
		      struct start_settings *startup, struct vitro_sandbox **sandbox,
		      struct vitro_error *err);
/* Starts a stopped sandbox. The caller holds its transition lock, and its lease in `state`. */
int sandbox_start_again(const struct vitro_sandbox *sandbox, struct scratch *state,
			struct start_settings *startup, struct vitro_error *err);
