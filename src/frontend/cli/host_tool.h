/* A tool from nvm, pyenv, conda or the like, which the host image leaves out. */
#pragma once

#include "frontend/cli/job.h"

/* If `program` is such a tool, says where it is and which flags bring it in. */
bool host_tool_hint(const struct job *job, const char *program);
