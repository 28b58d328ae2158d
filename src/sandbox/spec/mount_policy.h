/* The rules for what may never be mounted, on any engine. */
#pragma once

#include "engine/sandbox_config.h"

int mount_policy_check_target(const char *target, struct vitro_error *err);
/* Refuses a project, given without symbolic links, that is plainly more than one. */
int mount_policy_check_project(const char *source, struct vitro_error *err);
/*
 * A source is resolved only once, so that an earlier sandbox cannot redirect it with a symbolic
 * link.
 */
int mount_policy_resolve_source(const char *given, char **source, struct vitro_error *err);
/*
 * Checks that the mount sources still resolve to the same paths, and checks the root directory.
 * Sources must be in the current directory or in one of `allowed`. Pass NULL if that was checked
 * before.
 */
int mount_policy_check(struct sandbox_config *config, const struct strlist *allowed,
		       struct vitro_error *err);
/* Removes the mounts that mount_policy_check() would now refuse. */
void mount_policy_drop_unusable(struct sandbox_config *config, bool keeps_tools);
