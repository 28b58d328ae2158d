/*
 * A one-shot sandbox that was prestarted before its command was known. It may be used only if it is
 * indistinguishable from one that is started on demand.
 */
#pragma once

#include "sandbox/process/process.h"

struct spare {
	struct vitro_process *process;
	uint64_t made_at;
	uint64_t host_digest; /* identifies the host files that it was created from */
};

bool spare_is_possible(const struct vitro_spec *spec);
/*
 * Returns a copy of the parts of `command` that affect sandbox creation, or NULL if memory ran out.
 */
struct vitro_command *spare_model(const struct vitro_command *command);
int spare_make(struct spare *spare, const struct vitro_spec *spec,
	       const struct fetch_options *fetch, const struct vitro_command *model, int program,
	       struct vitro_error *err);

bool spare_fits(const struct vitro_spec *spec, const struct vitro_command *model,
		const struct vitro_command *command);
/*
 * Returns whether the spare is alive, and its image and mounts are what the spec resolves to now.
 */
bool spare_is_current(const struct spare *spare, const struct vitro_spec *spec);
/* Gives the spare a command for which spare_fits() is true. */
int spare_assign(const struct spare *spare, const struct vitro_command *command,
		 struct vitro_error *err);
