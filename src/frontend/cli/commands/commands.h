/* The table of commands, used for both dispatch and help. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <stdint.h>
#include <vitro.h>

struct flag;
struct invocation;

/* Returns the exit status, or a negative code and an error for the caller to report. */
typedef int command_handler(const struct invocation *call, struct vitro_error *err);

enum { ANY_NUMBER = INT_MAX };

enum flags_end {
	FLAGS_ANYWHERE,
	FLAGS_BEFORE_PROGRAM,
	FLAGS_BEFORE_NAME, /* NAME [--] PROGRAM */
};

/* Default limits, in flag syntax. NULL selects the library's default. */
struct defaults {
	const char *memory;
	const char *cpus;
	const char *timeout;
	bool are_in_profile; /* the sandbox's limits, which help therefore does not give */
};

struct command {
	const char *name; /* two words for a subcommand, such as "image pull" */
	const char *operands;
	const char *summary;
	const char *examples; /* one per line */
	command_handler *handler;
	unsigned groups; /* besides GROUP_COMMON */
	/* Command-specific flags, ending with an unnamed entry, or NULL. Ids start at FLAG_OWN. */
	const struct flag *own_flags;
	uint64_t refused; /* FLAG_BIT()s of group flags that are parsed only to be rejected */
	struct defaults defaults;
	enum flags_end flags_end;
	/* If set, flags can also follow an operand for which it returns true. */
	bool (*is_not_program)(const char *operand);
	int min_operands;
	int max_operands;
};

/* Ordered as in the help. A command with its own flags is defined in its own file. */
extern const struct command *const commands[];
extern const size_t command_count;

/* For an unknown name, returns NULL and sets an error that suggests a similar one. */
const struct command *command_find(const char *name, struct vitro_error *err);
/* Returns the subcommand word of `command`, or NULL if it is not a subcommand of `parent`. */
const char *subcommand_word(const struct command *parent, const struct command *command);
/* Returns the subcommand of `parent` named `word`, or NULL. `word` may be NULL. */
const struct command *subcommand_find(const struct command *parent, const char *word);
/* Reports that a command lacks one of the subcommands that `words` lists. */
int subcommand_error(const struct invocation *call, const char *words, struct vitro_error *err);

extern const struct command diff_command;
extern const struct command apply_command;
extern const struct command agent_command;
extern const struct command repro_command;
extern const struct command audit_command;
extern const struct command build_command;
extern const struct command batch_command;
extern const struct command probe_command;
extern const struct command fork_command;
extern const struct command prune_command;
extern const struct command df_command;
extern const struct command ls_command;
extern const struct command process_ls_command, process_logs_command, process_write_command;
extern const struct command process_kill_command, process_wait_command;

/* Does the work of `vitro exec --detach`. */
int exec_detached(const struct invocation *call, const struct vitro_sandbox *sandbox,
		  struct vitro_command *command, struct vitro_error *err);

command_handler cmd_run, cmd_exec, cmd_process;
command_handler cmd_start, cmd_stop, cmd_restart, cmd_pause, cmd_resume, cmd_rm;
command_handler cmd_cp, cmd_export;
command_handler cmd_inspect, cmd_top, cmd_logs;
command_handler cmd_stats;
command_handler cmd_snapshot, cmd_snapshot_create, cmd_snapshot_ls, cmd_snapshot_rm, cmd_rollback;
command_handler cmd_image, cmd_image_pull, cmd_image_import, cmd_image_export;
command_handler cmd_image_ls, cmd_image_rm, cmd_image_prune, cmd_commit;
command_handler cmd_mcp;
command_handler cmd_doctor;
command_handler cmd_help;
