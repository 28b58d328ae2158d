/* Shared by `batch` and `repro`: the GROUP_SCHEDULE flags, the progress bar and Ctrl-C handling. */
#pragma once

#include "frontend/cli/args/invocation.h"

struct many;

/*
 * Creates the schedule, gives `command` a cancel token that signals fire, and makes `spec` show
 * pull progress. `receiver` gets each record while the bar is hidden, and stdout is flushed after
 * it. `noun` is what the bar counts, such as "jobs".
 */
int many_begin(const struct invocation *call, struct vitro_spec *spec,
	       struct vitro_command *command, const char *noun, vitro_receiver *receiver,
	       void *context, struct many **many, struct vitro_error *err);
struct vitro_schedule *many_schedule(const struct many *many);
/*
 * Frees `scheduled`, which may be NULL, and clears the command's cancel token. `code` is what the
 * library's run returned. Returns 0 if every job has a record, an error code, or, after printing
 * how to resume, the exit status for the signal that stopped the run.
 */
int many_end(struct many *many, int code, struct vitro_error *err);
