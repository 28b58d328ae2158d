/* What may never be mounted, on any engine. */
#pragma once

#include "engine/sandbox_config.h"

int policy_check_target(const char *target, struct vitro_error *err);
/* A source is resolved once, so that no earlier sandbox can have put a link in its way. */
int policy_resolve_source(const char *given, char **source, struct vitro_error *err);
/*
 * Checks that the sources still lead where they did, and checks the root directory. `allowed` are
 * the directories besides the current one that they may be in; NULL if that was checked before.
 */
int policy_apply(struct blueprint *blueprint, const struct strlist *allowed,
		 struct vitro_error *err);
/* Leaves out the mounts that policy_apply() would no longer take. */
void policy_drop_unusable_shares(struct blueprint *blueprint);
