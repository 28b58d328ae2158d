/* Determines the outcome and the resource usage of a command that has ended. */
#pragma once

#include "init/supervisor/exec/command.h"

struct mass_kill {
	char text[160];
};

/* Says that commands_doom() killed every process, and why. */
struct mass_kill describe_mass_kill(const struct supervisor *sup, enum doom doom);

/* Fails if vitro itself could not start the program. */
int judge(struct supervisor *sup, const struct command *command, struct ending *ending,
	  struct vitro_error *err);
enum farewell_reason farewell_reason(const struct command *command, const struct ending *ending);
