/* Every command, as one table from which dispatch and help both come. */
#pragma once

#include <limits.h>
#include <stddef.h>
#include <vitro.h>

struct invocation;

/* Returns the exit status, or a negative code and an error for the caller to report. */
typedef int command_handler(const struct invocation *call, struct vitro_error *err);

enum { ANY_NUMBER = INT_MAX };

enum flags_end {
	FLAGS_ANYWHERE,
	FLAGS_BEFORE_PROGRAM,
	FLAGS_BEFORE_NAME, /* NAME [--] PROGRAM */
};

struct command {
	const char *name;
	const char *operands;
	const char *summary;
	const char *examples; /* one a line */
	command_handler *handler;
	unsigned groups; /* besides GROUP_COMMON */
	enum flags_end flags_end;
	int min_operands;
	int max_operands;
};

extern const struct command commands[];
extern const size_t command_count;

/* An unknown name gives NULL and an error that suggests a known one. */
const struct command *command_find(const char *name, struct vitro_error *err);

command_handler cmd_run, cmd_exec;
command_handler cmd_start, cmd_stop, cmd_restart, cmd_rm, cmd_prune;
command_handler cmd_cp, cmd_diff, cmd_export;
command_handler cmd_ls, cmd_inspect, cmd_top, cmd_logs;
command_handler cmd_stats;
command_handler cmd_doctor;
command_handler cmd_help;
