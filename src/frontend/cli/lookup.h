/* From the names on a command line to sandboxes. */
#pragma once

#include "frontend/cli/args/invocation.h"

typedef int sandbox_action(const struct invocation *call, const struct vitro_sandbox *sandbox,
			   struct vitro_error *err);

/* With --engine, a sandbox of another engine is not found. */
int lookup_sandbox(const struct invocation *call, const char *reference,
		   struct vitro_sandbox **sandbox, struct vitro_error *err);
/* Failing that, a container of the engine that --engine names. */
int lookup_reachable(const struct invocation *call, const char *reference,
		     struct vitro_sandbox **sandbox, struct vitro_error *err);
/* Acts on every operand, reporting each failure and going on. Returns the exit status. */
int lookup_each(const struct invocation *call, sandbox_action *act, struct vitro_error *err);
