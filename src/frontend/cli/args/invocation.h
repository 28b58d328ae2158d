/* Splits a command line into its command, flags and operands. Values are not validated here. */
#pragma once

#include <stdbool.h>

#include "frontend/cli/args/flags.h"
#include "frontend/cli/commands/commands.h"

struct output_file;

struct setting {
	int id;
	const char *value; /* "" for a flag that takes none */
};

struct invocation {
	const struct command *command;
	struct setting *settings; /* in the order given */
	int setting_count;
	const char **operands; /* ends with NULL */
	int operand_count;
	struct output_file *result_file; /* --result, once it has been opened */
};

/*
 * `words` are the arguments after the program's name. They end with NULL and must outlive `call`.
 * After an error, the flags that could be parsed are still filled in, so that the error is reported
 * in the requested format.
 */
int invocation_parse(struct invocation *call, const char *const *words, struct vitro_error *err);
void invocation_release(struct invocation *call);

bool invocation_has(const struct invocation *call, int id);
/* Returns the last value given for the flag, or NULL. */
const char *invocation_value(const struct invocation *call, int id);
/* Returns each value of the flag in turn, then NULL. `*cursor` starts at 0. */
const char *invocation_next(const struct invocation *call, int id, int *cursor);
