/* Checks that an existing sandbox is the one that a call asks for. */
#pragma once

#include "sandbox/accessors/spec.h"

/*
 * A sandbox can gain hosts and tools. Whatever else `given` sets must be so in `stored` already.
 * `name` is for errors.
 */
int resume_check(const char *name, const struct sandbox_config *given,
		 const struct sandbox_config *stored, struct vitro_error *err);
/* Fails if `spec` binds a secret for which the sandbox has no placeholder. */
int resume_check_secrets(const char *name, const struct vitro_spec *spec,
			 const struct strlist *placeholders, struct vitro_error *err);
