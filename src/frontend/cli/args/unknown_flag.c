#include "frontend/cli/args/unknown_flag.h"

#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "data/cli/docker_flags.list.h"
#include "frontend/cli/args/flags.h"
#include "frontend/cli/args/suggest.h"

struct docker_flag {
	const char *spelling;
	enum vitro_code code;
	const char *reason;
	const char *hint;
};

static const struct docker_flag docker_flags[] = { DATA_DOCKER_FLAGS };

static const struct docker_flag *find_docker_flag(const char *spelling)
{
	for (size_t i = 0; i < ARRAY_SIZE(docker_flags); i++)
		if (strcmp(docker_flags[i].spelling, spelling) == 0)
			return &docker_flags[i];
	return NULL;
}

static const char *nearest_flag(const struct command *command, const char *name)
{
	struct suggestion suggestion = { .typed = name };

	for (int id = FLAG_NONE; (id = flag_next(command, id)) != FLAG_NONE;)
		suggestion_consider(&suggestion, flag_of(command, id).name);
	return suggestion.best;
}

/* Returns the command that accepts the flag. Sandbox flags are attributed to `start`. */
static const char *owner_of(const char *spelling)
{
	const struct command of_sandbox = { .groups = GROUP_SANDBOX };

	if (flag_find(&of_sandbox, spelling) != FLAG_NONE)
		return "start";
	for (size_t i = 0; i < command_count; i++)
		if (flag_find(commands[i], spelling) != FLAG_NONE)
			return commands[i]->name;
	return NULL;
}

int unknown_flag_explain(const struct command *command, const char *spelling, const char *word,
			 struct vitro_error *err)
{
	bool is_long = spelling[1] == '-';
	const char *nearest = NULL;

	/* "-json" is a long flag that lacks a dash rather than a bundle of letters. */
	if (is_long || strlen(word) > 3)
		nearest = nearest_flag(command, is_long ? spelling + 2 : word + 1);

	const struct docker_flag *docker =
		command->groups & GROUP_ENVIRONMENT ? find_docker_flag(spelling) : NULL;

	if (docker && (is_long || !nearest))
		return with_hint(error_set(err, docker->code, "%s is %s: %s", spelling,
					   docker->code == VITRO_E_REFUSED ? "refused"
									   : "not a flag of vitro",
					   docker->reason),
				 err, "%s", docker->hint);

	const char *owner = owner_of(spelling);

	error_describe(err, VITRO_E_USAGE, 0, "unknown flag %s for 'vitro %s'",
		       !is_long && nearest ? word : spelling, command->name);
	if (nearest)
		return with_hint(VITRO_E_USAGE, err, "did you mean --%s?", nearest);
	if (owner && is_long)
		return with_hint(VITRO_E_USAGE, err, "%s is a flag of 'vitro %s'", spelling, owner);
	return with_hint(VITRO_E_USAGE, err, "'vitro %s --help' lists the flags", command->name);
}
