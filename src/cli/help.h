#pragma once

#include <stdio.h>

#include "commands.h"

void help_write_overview(FILE *out);
void help_write_command(FILE *out, const struct command *command);
