/* What `batch` and `repro` share: the flags of GROUP_MANY, the progress bar, and Ctrl-C. */
#pragma once

#include "frontend/cli/args/invocation.h"

struct many;

/*
 * Makes the schedule, gives `command` a token that signals fire, and has `spec` show its pull.
 * `receiver` gets each record while the bar is off the screen, and stdout is flushed after it.
 * `noun` is what the bar counts, such as "jobs".
 */
int many_begin(const struct invocation *call, struct vitro_spec *spec,
	       struct vitro_command *command, const char *noun, vitro_receiver *receiver,
	       void *context, struct many **many, struct vitro_error *err);
struct vitro_schedule *many_schedule(const struct many *many);
/*
 * Frees `many`, which may be NULL, and takes the token from the command. `code` is what the
 * library's run returned. Returns 0 if every job has its record; the code of an error; or, after
 * saying how to carry on, the exit status for the signal that stopped the run.
 */
int many_end(struct many *many, int code, struct vitro_error *err);
