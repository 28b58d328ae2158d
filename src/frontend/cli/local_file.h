/* A file of the caller's that a command line names, but that nothing brought into the sandbox. */
#pragma once

#include "frontend/cli/job.h"

/* Whether `word` looks like a path, and names something of the caller's own. */
bool local_file_exists(const char *word);
/* Whether the sandbox was given nothing at the path `word`. In doubt, false. */
bool local_file_is_left_out(const struct job *job, const char *word);
/* Says how to bring it in. */
void local_file_hint(const struct job *job, const char *word, bool is_program);
