/* Hints for a local file that the command line names but that was not copied into the sandbox. */
#pragma once

#include "frontend/cli/job.h"

/* Whether an absolute path lies in a directory that a sandbox has its own version of. */
bool local_file_is_system(const char *path);
/* Whether `word` looks like a path and names a local file outside the system directories. */
bool local_file_exists(const char *word);
/* Whether nothing was copied or mounted at the path `word`. Returns false if unsure. */
bool local_file_is_missing(const struct job *job, const char *word);
/* Prints how to copy the file into the sandbox. */
void local_file_hint(const struct job *job, const char *word, bool is_program);
