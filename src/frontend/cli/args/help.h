#pragma once

#include <stdio.h>

#include "frontend/cli/commands/commands.h"

void help_write_overview(FILE *out);
void help_write_command(FILE *out, const struct command *command);
/* Under which heading the flag stands, in the help of that command. */
const char *help_heading(const struct command *command, const struct flag *flag);

struct help_text {
	char text[160];
};

/* What the flag does, with its default in that command. */
struct help_text help_of_flag(const struct command *command, int id);
