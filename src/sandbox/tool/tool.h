/* Implements --tool: finds the installation that a program belongs to, and its interpreter's. */
#pragma once

#include "sandbox/spec/spec.h"

/* Puts the tools' directories on the PATH of `config`, whose image and variables are final. */
int tools_set_path(struct sandbox_config *config, struct vitro_error *err);
/*
 * Replaces the tools' mounts and PATH in the config of a sandbox that has run, since an upgrade or
 * a login may have changed what is installed. `added` is NULL, or holds the paths of programs,
 * which replace those of the same name. Returns 1 if the mounts have changed.
 */
int tools_renew(struct sandbox_config *config, const struct strlist *added,
		struct vitro_error *err);
