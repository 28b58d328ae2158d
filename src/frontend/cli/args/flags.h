/* The flags that commands share, for both parsing and help. The library declares the sandbox's. */
#pragma once

#include <stdint.h>
#include <vitro.h>

/* The ids of flags, in the order in which help lists them. A command adds its own. */
enum {
	FLAG_ENV,
	FLAG_ENV_FILE,
	FLAG_SECRET,
	FLAG_WORKDIR,
	FLAG_TIMEOUT,
	FLAG_DETACH,
	FLAG_INTERACTIVE,
	FLAG_TTY,
	FLAG_STDIO,
	FLAG_NO_STDIN,
	FLAG_COPY_OUT,
	FLAG_RESULT,
	FLAG_MAX_OUTPUT,

	FLAG_JOBS,
	FLAG_RESULTS,
	FLAG_RESUME,

	FLAG_APPLY,
	FLAG_PATCH,
	FLAG_RM,
	FLAG_NO_STREAM,
	FLAG_FOLLOW,
	FLAG_OUTPUT,
	FLAG_TIME,
	FLAG_FORCE,

	FLAG_ENGINE,
	FLAG_JSON,
	FLAG_HELP,

	FLAG_COUNT,
	FLAG_OWN = FLAG_COUNT, /* the first of a command's own flags; the rest follow */
	FLAG_SETTING = 1000,   /* plus the index of one of the library's sandbox settings */
	FLAG_NONE = -1,
};

#define FLAG_BIT(id) (UINT64_C(1) << (id))
_Static_assert(FLAG_COUNT <= 64, "each flag has a bit");

/* A command takes the flags of the groups that it names. */
enum flag_group {
	GROUP_COMMON = 1 << 0,
	GROUP_SANDBOX = 1 << 1,
	GROUP_ENVIRONMENT = 1 << 2,
	GROUP_COMMAND = 1 << 3,
	GROUP_RUN = 1 << 4,
	GROUP_START = 1 << 5,
	GROUP_STATS = 1 << 6,
	GROUP_LOGS = 1 << 7,
	GROUP_EXPORT = 1 << 8,
	GROUP_STOP = 1 << 9,
	GROUP_RM = 1 << 10,
	GROUP_LIMITS = 1 << 11, /* per-program limits, for commands that run many */
	GROUP_SCHEDULE = 1 << 12,
	GROUP_BUILD = 1 << 13,
	GROUP_CLUSTER = 1 << 14,
	GROUP_EXEC = 1 << 15,
};

struct flag {
	const char *name;
	char letter;	   /* or 0 */
	const char *value; /* the value's name in help, or NULL if it takes none */
	unsigned groups;   /* 0 for a command-specific flag */
	const char *help;
};

struct command;

/* Returns the flag that `id` refers to in `command`. */
struct flag flag_of(const struct command *command, int id);
/* Returns the id of the flag for a sandbox setting, which must exist. */
int setting_flag(const char *name);
/* Returns the sandbox setting that a flag sets, or NULL. */
const struct vitro_setting *setting_of_flag(int id);
/* Iterates over the flags of `command`, its own first. Starts and ends with FLAG_NONE. */
int flag_next(const struct command *command, int id);
/* `spelling` is "--name" or "-x". Returns FLAG_NONE if the command has no such flag. */
int flag_find(const struct command *command, const char *spelling);
