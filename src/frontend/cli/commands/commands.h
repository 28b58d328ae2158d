/* Every command, as one table from which dispatch and help both come. */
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

/* As a user would write them. NULL stands for the library's. */
struct defaults {
	const char *memory;
	const char *cpus;
	const char *timeout;
};

struct command {
	const char *name; /* two words for one below another, such as "image pull" */
	const char *operands;
	const char *summary;
	const char *examples; /* one a line */
	command_handler *handler;
	unsigned groups; /* besides GROUP_COMMON */
	/* NULL, or flags that are its alone, up to one with no name. Ids start at FLAG_OWN. */
	const struct flag *own_flags;
	uint64_t refused; /* FLAG_BIT()s of its groups' flags that it parses only to say why not */
	struct defaults defaults;
	enum flags_end flags_end;
	int min_operands;
	int max_operands;
};

/* In the order in which help lists them. One with flags of its own is defined beside them. */
extern const struct command *const commands[];
extern const size_t command_count;

/* An unknown name gives NULL and an error that suggests a known one. */
const struct command *command_find(const char *name, struct vitro_error *err);
/* The word after `parent`'s name in the name of `command`, or NULL if it is not below `parent`. */
const char *command_word_below(const struct command *parent, const struct command *command);
/* The command that `word`, which may be NULL, names below `parent`; or else NULL. */
const struct command *command_find_below(const struct command *parent, const char *word);

extern const struct command repro_command;
extern const struct command audit_command;
extern const struct command build_command;
extern const struct command batch_command;
extern const struct command probe_command;

command_handler cmd_run, cmd_exec;
command_handler cmd_start, cmd_stop, cmd_restart, cmd_rm, cmd_prune;
command_handler cmd_cp, cmd_diff, cmd_export;
command_handler cmd_ls, cmd_inspect, cmd_top, cmd_logs;
command_handler cmd_stats;
command_handler cmd_image, cmd_image_pull, cmd_image_import, cmd_image_export;
command_handler cmd_image_ls, cmd_image_rm, cmd_image_prune, cmd_commit;
command_handler cmd_mcp;
command_handler cmd_doctor;
command_handler cmd_help;
