/* A command line, split into its command, flags and operands. Values are not judged here. */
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
 * `words` follow the program's name, end with NULL, and must outlive `call`. After an error the
 * settings are still filled as far as they can be told, so that it is reported as was asked.
 */
int invocation_parse(struct invocation *call, const char *const *words, struct vitro_error *err);
void invocation_release(struct invocation *call);

bool invocation_has(const struct invocation *call, int id);
/* The last value given, or NULL. */
const char *invocation_value(const struct invocation *call, int id);
/* Every value in turn, then NULL. `*cursor` starts at 0. */
const char *invocation_next(const struct invocation *call, int id, int *cursor);
