#include "sandbox/accessors/command.h"

#include <string.h>

#include "base/secrets/secret_forms.h"
#include "sandbox/spec/command.h"

const struct strlist *command_argv(const struct vitro_command *command)
{
	return &command->spawn.argv;
}

const struct strlist *command_env(const struct vitro_command *command)
{
	return &command->spawn.env;
}

const struct strlist *command_secret_env(const struct vitro_command *command)
{
	return &command->secret_env;
}

uint64_t command_timeout_ms(const struct vitro_command *command)
{
	return command->spawn.timeout_ms;
}

uint64_t command_max_output(const struct vitro_command *command)
{
	return command->max_output;
}

bool command_has_terminal(const struct vitro_command *command)
{
	return command->spawn.terminal;
}

const struct vitro_cancel *command_cancel(const struct vitro_command *command)
{
	return command ? command->cancel : NULL;
}

int command_set_argv(struct vitro_command *command, const struct strlist *argv,
		     struct vitro_error *err)
{
	strlist_release(&command->spawn.argv);
	return strlist_extend(&command->spawn.argv, argv) < 0 ? error_no_memory(err) : 0;
}

int command_extend_env(struct vitro_command *command, const struct strlist *env,
		       struct vitro_error *err)
{
	return strlist_extend(&command->spawn.env, env) < 0 ? error_no_memory(err) : 0;
}

int command_extend_secret_env(struct vitro_command *command, const struct strlist *env,
			      struct vitro_error *err)
{
	return strlist_extend(&command->secret_env, env) < 0 ? error_no_memory(err) : 0;
}

static void remove_variable(struct strlist *env, const char *name)
{
	const size_t size = strlen(name);
	size_t kept = 0;

	for (size_t i = 0; i < env->count; i++) {
		char *entry = take_pointer(&env->items[i]);

		if (strcspn(entry, "=") == size && strncmp(entry, name, size) == 0)
			free(entry);
		else
			env->items[kept++] = entry;
	}
	env->count = kept;
}

void command_unset_env(struct vitro_command *command, const struct strlist *names)
{
	for (size_t i = 0; i < names->count; i++) {
		remove_variable(&command->spawn.env, names->items[i]);
		remove_variable(&command->secret_env, names->items[i]);
		remove_variable(&command->literal_env, names->items[i]);
	}
}

int command_hide_bound_secrets(struct vitro_command *command, const struct strlist *placeholders,
			       struct vitro_error *err)
{
	for (size_t i = 0; i < placeholders->count; i++) {
		const char *entry = placeholders->items[i];
		const char *placeholder = strchr(entry, '=') + 1;
		AUTO_FREE char *name = strndup(entry, strcspn(entry, "="));
		const char *own = name ? getenv(name) : NULL;
		AUTO_FREE char *value = secret_trimmed(own ? own : "");

		/* Another value under the same name would take the placeholder's place. */
		if (!name || !value ||
		    strlist_replace(&command->spawn.argv, value, placeholder) < 0 ||
		    strlist_replace(&command->spawn.env, value, placeholder) < 0 ||
		    strlist_replace(&command->secret_env, value, placeholder) < 0 ||
		    strlist_add(&command->spawn.env, entry) < 0)
			return error_no_memory(err);
	}
	return 0;
}

int command_make(const char *const *argv, uint64_t timeout_ms, uint64_t max_output,
		 const struct vitro_cancel *cancel, struct vitro_command **command,
		 struct vitro_error *err)
{
	*command = vitro_command_new();
	if (!*command)
		return error_no_memory(err);
	vitro_command_set_cancel(*command, cancel);
	TRY(vitro_command_set_argv(*command, argv, err));
	TRY(vitro_command_set_timeout(*command, timeout_ms, err));
	return vitro_command_set_max_output(*command, max_output, err);
}
