#include "frontend/cli/args/unknown_flag.h"

#include <stdbool.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "frontend/cli/args/flags.h"
#include "frontend/cli/args/suggest.h"

struct docker_flag {
	const char *spellings; /* each surrounded by spaces */
	enum vitro_code code;
	const char *reason;
	const char *hint;
};

/* Flags of `docker run` and `docker exec` that vitro does not support. */
static const struct docker_flag docker_flags[] = {
	{ " --privileged ", VITRO_E_REFUSED, "privileged mode is never offered",
	  "the program is already root inside the sandbox" },
	{ " --pid --ipc --uts --userns --cgroupns ", VITRO_E_REFUSED,
	  "host namespaces are never offered, and no sandbox shares another's", NULL },
	{ " --device --device-cgroup-rule --gpus ", VITRO_E_REFUSED,
	  "devices and GPUs are never offered", NULL },
	{ " --cap-add ", VITRO_E_REFUSED,
	  "privileged mode and added capabilities are never offered", NULL },
	{ " --security-opt ", VITRO_E_REFUSED,
	  "turning off or changing seccomp or AppArmor is never offered", NULL },
	{ " --publish-all -P ", VITRO_E_REFUSED,
	  "a published address other than loopback is never offered",
	  "name each port: -p HOST_PORT:SANDBOX_PORT" },
	{ " --detach -d ", VITRO_E_USAGE, "a command always ends when its caller exits",
	  "'vitro start -- PROGRAM' runs a program in the background" },
	{ " --entrypoint ", VITRO_E_USAGE, "PROGRAM already replaces an image's entry point",
	  "give the program after --" },
	{ " --mount ", VITRO_E_USAGE, "mounts have a shorter form",
	  "use -v SRC:DST[:ro|rw] or --tmpfs PATH" },
	{ " --cap-drop ", VITRO_E_USAGE, "the set of capabilities is fixed",
	  "with --user or --read-only the program has none" },
	{ " --init ", VITRO_E_USAGE,
	  "every sandbox already has a PID 1 that reaps zombie processes", "leave it out" },
	{ " --memory-swap ", VITRO_E_USAGE, "a sandbox never has swap", "leave it out" },
};

static bool list_contains(const char *spellings, const char *spelling)
{
	size_t size = strlen(spelling);

	if (strchr(spelling, ' '))
		return false;
	for (const char *at = spellings; (at = strstr(at, spelling)); at++)
		if (at[-1] == ' ' && at[size] == ' ')
			return true;
	return false;
}

static const struct docker_flag *find_docker_flag(const char *spelling)
{
	for (size_t i = 0; i < ARRAY_SIZE(docker_flags); i++)
		if (list_contains(docker_flags[i].spellings, spelling))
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
				 err, "%s", docker->hint ? docker->hint : "");

	const char *owner = owner_of(spelling);

	error_describe(err, VITRO_E_USAGE, 0, "unknown flag %s for 'vitro %s'",
		       !is_long && nearest ? word : spelling, command->name);
	if (nearest)
		return with_hint(VITRO_E_USAGE, err, "did you mean --%s?", nearest);
	if (owner && is_long)
		return with_hint(VITRO_E_USAGE, err, "%s is a flag of 'vitro %s'", spelling, owner);
	return with_hint(VITRO_E_USAGE, err, "'vitro %s --help' lists the flags", command->name);
}
