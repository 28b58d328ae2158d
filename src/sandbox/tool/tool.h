/* Implements --tool: finds the installation that a program belongs to, and its interpreter's. */
#pragma once

#include "sandbox/spec/spec.h"

/* Puts the tools' directories on the PATH of `config`, whose image and variables are final. */
int tools_set_path(struct sandbox_config *config, struct vitro_error *err);
