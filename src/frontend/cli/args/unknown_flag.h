/* Explains why a command does not accept a flag. */
#pragma once

#include "frontend/cli/commands/commands.h"

/*
 * Fills `err` with the rule that forbids the flag, or with what to use in its place. `spelling` is
 * "--name" or "-x", and `word` is the whole argument that holds it.
 */
int unknown_flag_explain(const struct command *command, const char *spelling, const char *word,
			 struct vitro_error *err);
