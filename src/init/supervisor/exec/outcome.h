/* Determines the outcome and the resource usage of a command that has ended. */
#pragma once

#include "init/supervisor/exec/command.h"

struct mass_kill {
	char text[160];
};

/* Says that commands_kill_all() killed every process, and why. */
struct mass_kill describe_mass_kill(const struct supervisor *sup, enum kill_reason kill_reason);

/* Fails if vitro itself could not start the program. */
int outcome_determine(struct supervisor *sup, const struct command *command,
		      struct termination *termination, struct vitro_error *err);
enum exit_cause exit_cause_of(const struct command *command, const struct termination *termination);
