/*
 * A one-shot sandbox that was made before its command was known. It may be used only where nobody
 * could tell it from one that is made on the spot.
 */
#pragma once

#include "sandbox/process/process.h"

struct spare {
	struct vitro_process *process;
	uint64_t made_at;
	uint64_t footing; /* stands for the host's files that it was made from */
};

bool spare_is_possible(const struct vitro_spec *spec);
/* What of `command` goes into the making of a sandbox, or NULL if memory ran out. */
struct vitro_command *spare_model(const struct vitro_command *command);
int spare_make(struct spare *spare, const struct vitro_spec *spec, const struct fetching *fetching,
	       const struct vitro_command *model, int program, struct vitro_error *err);

bool spare_fits(const struct vitro_spec *spec, const struct vitro_command *model,
		const struct vitro_command *command);
/* Whether it is alive, and its image and mounts are what the spec would lead to now. */
bool spare_is_current(const struct spare *spare, const struct vitro_spec *spec);
/* Gives it a command that fits. */
int spare_assign(const struct spare *spare, const struct vitro_command *command,
		 struct vitro_error *err);
