/* What workflows need of a command, beyond the public header. */
#pragma once

#include "base/cancel.h"
#include "base/error.h"
#include "base/handles.h"
#include "base/strlist.h"

const struct strlist *command_argv(const struct vitro_command *command);
/* Both lists hold NAME=VALUE entries, and the first has none of the secrets. */
const struct strlist *command_env(const struct vitro_command *command);
const struct strlist *command_secret_env(const struct vitro_command *command);
uint64_t command_timeout_ms(const struct vitro_command *command);
uint64_t command_max_output(const struct vitro_command *command);
bool command_has_terminal(const struct vitro_command *command);
/* Returns NULL if there is no token, or if `command` is NULL. */
const struct vitro_cancel *command_cancel(const struct vitro_command *command);

/* Like vitro_command_set_argv(), but the list may be empty. */
int command_set_argv(struct vitro_command *command, const struct strlist *argv,
		     struct vitro_error *err);
/* Both append NAME=VALUE entries that have already been validated. */
int command_extend_env(struct vitro_command *command, const struct strlist *env,
		       struct vitro_error *err);
int command_extend_secret_env(struct vitro_command *command, const struct strlist *env,
			      struct vitro_error *err);
/* Removes the variables and the secrets with these names. */
void command_unset_env(struct vitro_command *command, const struct strlist *names);

/*
 * For each NAME=PLACEHOLDER, replaces the value of the caller's variable NAME wherever the command
 * has it, as a flag such as --env-file may have put it there.
 */
int command_hide_bound_secrets(struct vitro_command *command, const struct strlist *placeholders,
			       struct vitro_error *err);

/* Appends the non-empty values from a list of NAME=VALUE entries. */
int collect_env_values(struct strlist *values, const struct strlist *env);

/* Creates a command that vitro runs for its own purposes. The caller frees it, even on failure. */
int command_make(const char *const *argv, uint64_t timeout_ms, uint64_t max_output,
		 const struct vitro_cancel *cancel, struct vitro_command **command,
		 struct vitro_error *err);
