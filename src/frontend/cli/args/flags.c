#include "frontend/cli/args/flags.h"

#include <assert.h>
#include <stdbool.h>
#include <string.h>

#include "frontend/cli/commands/commands.h"

static const struct flag flags[FLAG_COUNT] = {
	[FLAG_ENV] = { "env", 'e', "NAME[=VALUE]", GROUP_ENVIRONMENT | GROUP_BUILD,
		       "Set an environment variable; with no value, inherit it" },
	[FLAG_ENV_FILE] = { "env-file", 0, "FILE", GROUP_ENVIRONMENT | GROUP_BUILD,
			    "Read environment variables from a file" },
	[FLAG_SECRET] = { "secret", 0, "NAME[@HOST,...]", GROUP_ENVIRONMENT | GROUP_BUILD,
			  "Like -e, but mask the value in reports; with @HOST, only HOST gets the real value" },
	[FLAG_WORKDIR] = { "workdir", 'w', "DIR", GROUP_ENVIRONMENT,
			   "The working directory (default: the image's, or /sandbox)" },
	[FLAG_TIMEOUT] = { "timeout", 0, "DURATION", GROUP_COMMAND | GROUP_LIMITS,
			   "Kill the program after this long; 0 for no limit" },
	[FLAG_DETACH] = { "detach", 'd', NULL, GROUP_EXEC,
			  "Run it in the background with no default timeout, and print its pid" },
	[FLAG_INTERACTIVE] = { "interactive", 'i', NULL, GROUP_COMMAND,
			       "Forward stdin even if it is a terminal" },
	[FLAG_TTY] = { "tty", 't', NULL, GROUP_COMMAND,
		       "Allocate a terminal and disable the default timeout" },
	[FLAG_STDIO] = { "stdio", 0, NULL, GROUP_COMMAND,
			 "Run a server that talks over stdio; same as -i --timeout 0" },
	[FLAG_NO_STDIN] = { "no-stdin", 'n', NULL, GROUP_COMMAND, "Do not forward stdin" },
	[FLAG_COPY_OUT] = { "copy-out", 0, "PATH:DST", GROUP_COMMAND,
			    "Copy a path out of the sandbox afterwards, even if the program fails" },
	[FLAG_RESULT] = { "result", 0, "FILE", GROUP_COMMAND,
			  "Stream the output, and write the JSON result to FILE" },
	[FLAG_MAX_OUTPUT] = { "max-output", 0, "SIZE", GROUP_COMMAND | GROUP_LIMITS,
			      "Maximum output kept per stream in a JSON result" },

	[FLAG_JOBS] = { "jobs", 'j', "N", GROUP_SCHEDULE,
			"Number of parallel jobs (default: one per CPU)" },
	[FLAG_RESULTS] = { "results", 0, "FILE", GROUP_SCHEDULE,
			   "Write each result to a new FILE, as a line of JSON" },
	[FLAG_RESUME] = { "resume", 0, NULL, GROUP_SCHEDULE,
			  "Resume an interrupted run from its --results FILE" },

	[FLAG_APPLY] = { "apply", 0, NULL, GROUP_RUN,
			 "Apply the changes to the project when the program exits" },
	[FLAG_PATCH] = { "patch", 0, "FILE", GROUP_RUN,
			 "Write the changes to the project to FILE, as a Git patch" },
	[FLAG_RM] = { "rm", 0, NULL, GROUP_RUN, "No effect: the sandbox is always removed" },
	[FLAG_NO_STREAM] = { "no-stream", 0, NULL, GROUP_STATS, "Print once, even on a terminal" },
	[FLAG_FOLLOW] = { "follow", 'f', NULL, GROUP_LOGS,
			  "Keep printing new output until the sandbox stops" },
	[FLAG_OUTPUT] = { "output", 'o', "FILE", GROUP_EXPORT, "Write to FILE instead of stdout" },
	[FLAG_TIME] = { "time", 't', "DURATION", GROUP_STOP,
			"How long to wait between SIGTERM and SIGKILL (default 10s)" },
	[FLAG_FORCE] = { "force", 'f', NULL, GROUP_RM,
			 "Remove a sandbox even if its project has unapplied work" },

	/* Every command takes this setting, so help lists it here. The library describes it. */
	[FLAG_ENGINE] = { .name = "engine" },
	[FLAG_JSON] = { "json", 0, NULL, GROUP_COMMON,
			"Print any report, result or error as JSON on stdout" },
	[FLAG_HELP] = { "help", 'h', NULL, GROUP_COMMON, "Show this help" },
};

const struct vitro_setting *setting_of_flag(int id)
{
	if (id == FLAG_ENGINE)
		return vitro_setting_find(flags[id].name);
	return id >= FLAG_SETTING ? vitro_setting_at((size_t)(id - FLAG_SETTING)) : NULL;
}

int setting_flag(const char *name)
{
	const struct vitro_setting *setting = vitro_setting_find(name);
	int id = FLAG_SETTING;

	assert(setting);
	if (setting == setting_of_flag(FLAG_ENGINE))
		return FLAG_ENGINE;
	while (setting_of_flag(id) != setting)
		id++;
	return id;
}

static unsigned groups_of_scope(unsigned scope)
{
	if (scope == VITRO_FOR_ALL)
		return GROUP_COMMON;
	return (scope & VITRO_FOR_RUN ? GROUP_SANDBOX : 0) |
	       (scope & VITRO_FOR_START ? GROUP_START : 0) |
	       (scope & VITRO_FOR_BUILD ? GROUP_BUILD : 0) |
	       (scope & VITRO_FOR_DOCTOR ? GROUP_CLUSTER : 0) |
	       (scope & VITRO_FOR_EXEC ? GROUP_COMMAND : 0);
}

struct flag flag_of(const struct command *command, int id)
{
	const struct vitro_setting *setting = setting_of_flag(id);

	if (!setting)
		return id < FLAG_OWN ? flags[id] : command->own_flags[id - FLAG_OWN];
	return (struct flag){
		.name = vitro_setting_name(setting),
		.letter = vitro_setting_letter(setting),
		.value = vitro_setting_value_name(setting),
		.groups = groups_of_scope(vitro_setting_scope(setting)),
		.help = vitro_setting_help(setting),
	};
}

static bool has_name(struct flag flag, const char *spelling)
{
	if (spelling[1] == '-')
		return strcmp(spelling + 2, flag.name) == 0;
	return spelling[1] == flag.letter;
}

static bool is_own(int id)
{
	return id >= FLAG_OWN && id < FLAG_SETTING;
}

/* Goes through the command's own flags, then all the settings, then all the other shared flags. */
static int next_id(const struct command *command, int id)
{
	if (id == FLAG_NONE)
		return command->own_flags ? FLAG_OWN : FLAG_SETTING;
	if (is_own(id))
		return flag_of(command, id + 1).name ? id + 1 : FLAG_SETTING;
	if (id >= FLAG_SETTING)
		return setting_of_flag(id + 1) ? id + 1 : 0;
	return id + 1 < FLAG_COUNT ? id + 1 : FLAG_NONE;
}

static bool is_parsed(const struct command *command, int id)
{
	/* --engine has the id FLAG_ENGINE instead. */
	if (id >= FLAG_SETTING && setting_of_flag(id) == setting_of_flag(FLAG_ENGINE))
		return false;
	return is_own(id) || flag_of(command, id).groups & (command->groups | GROUP_COMMON);
}

static int next_parsed(const struct command *command, int id)
{
	do
		id = next_id(command, id);
	while (id != FLAG_NONE && !is_parsed(command, id));
	return id;
}

int flag_next(const struct command *command, int id)
{
	do
		id = next_parsed(command, id);
	while (id != FLAG_NONE && id < FLAG_OWN && (command->refused & FLAG_BIT(id)));
	return id;
}

int flag_find(const struct command *command, const char *spelling)
{
	int id = FLAG_NONE;

	/* Docker's older spelling. */
	if (strcmp(spelling, "--net") == 0)
		spelling = "--network";
	while ((id = next_parsed(command, id)) != FLAG_NONE)
		if (has_name(flag_of(command, id), spelling))
			break;
	return id;
}
