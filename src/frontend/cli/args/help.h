/* Prints the help text, which is generated from the command and flag tables. */
#pragma once

#include <stdio.h>

#include "frontend/cli/commands/commands.h"

void help_write_overview(FILE *out);
void help_write_command(FILE *out, const struct command *command);
/* Returns the heading that the flag is listed under in the command's help. */
const char *help_heading(const struct command *command, const struct flag *flag);

struct help_text {
	char text[160];
};

/* Returns the flag's description, including its default for that command. */
struct help_text help_of_flag(const struct command *command, int id);
