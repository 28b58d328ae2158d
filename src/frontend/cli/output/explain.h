/* Prints why a program ended as it did, and how to fix it. Prints nothing under --json. */
#pragma once

#include "frontend/cli/job.h"

/* Warns if a shell or interpreter was started from a terminal but is not connected to it. */
void explain_bare_shell(const struct job *job);
/* Adds a hint to an already printed error of `start`, if the main program is missing. */
void explain_failed_start(const struct job *job, const struct vitro_error *err);
void explain_result(const struct job *job, const struct vitro_result *result);
