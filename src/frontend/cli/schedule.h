/* Shared by `batch` and `repro`: the GROUP_SCHEDULE flags, the progress bar and Ctrl-C handling. */
#pragma once

#include "frontend/cli/args/invocation.h"

struct scheduled_run;

/*
 * Creates the schedule, gives `command` a cancel token that signals fire, and makes `spec` show
 * pull progress. `receiver` gets each record while the bar is hidden, and stdout is flushed after
 * it. `noun` is what the bar counts, such as "jobs".
 */
int scheduled_run_begin(const struct invocation *call, struct vitro_spec *spec,
			struct vitro_command *command, const char *noun, vitro_receiver *receiver,
			void *context, struct scheduled_run **scheduled, struct vitro_error *err);
struct vitro_schedule *scheduled_run_schedule(const struct scheduled_run *scheduled);
/*
 * Frees `scheduled`, which may be NULL, and clears the command's cancel token. `code` is what the
 * library's run returned. Returns 0 if every job has a record, an error code, or, after printing
 * how to resume, the exit status for the signal that stopped the run.
 */
int scheduled_run_end(struct scheduled_run *scheduled, int code, struct vitro_error *err);
