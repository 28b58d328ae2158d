/* Writes a profile's files into the sandbox, so that the agent has nothing to ask at its start. */
#pragma once

#include "json/text.h"

/* Files that exist are left alone. ${NAME} in a file stands for that entry of `variables`. */
int first_run_write(const json_t *profile, const struct vitro_sandbox *sandbox, const char *home,
		    const struct strlist *variables, struct vitro_error *err);
