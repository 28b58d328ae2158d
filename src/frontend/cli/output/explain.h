/* Telling people why a program ended as it did, and the fix. All is silent under --json. */
#pragma once

#include "frontend/cli/job.h"

/* For a shell or an interpreter that was started at a terminal and cannot use it. */
void explain_bare_shell(const struct job *job);
/* Adds to an error of `start` that was said, if it is that the main program is missing. */
void explain_failed_start(const struct job *job, const struct vitro_error *err);
void explain_result(const struct job *job, const struct vitro_result *result);
