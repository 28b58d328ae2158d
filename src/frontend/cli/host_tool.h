/* Hints for tools installed by nvm, pyenv, conda and the like, which the host image omits. */
#pragma once

#include "frontend/cli/job.h"

/* If `program` is such a tool, prints its location and the flag that brings it in. */
bool host_tool_hint(const struct job *job, const char *program);
