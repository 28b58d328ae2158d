/* Opens the sandboxes that are named on a command line. */
#pragma once

#include "base/handles.h"
#include "frontend/cli/args/invocation.h"

typedef int sandbox_action(const struct invocation *call, const struct vitro_sandbox *sandbox,
			   struct vitro_error *err);

/* With --engine, a sandbox of another engine is not found. `*sandbox` must start as NULL. */
int lookup_sandbox(const struct invocation *call, const char *reference,
		   struct vitro_sandbox **sandbox, struct vitro_error *err);
/* Like lookup_sandbox(), but falls back to attaching to a container of the --engine engine. */
int lookup_or_attach(const struct invocation *call, const char *reference,
		     struct vitro_sandbox **sandbox, struct vitro_error *err);
/* A handle is tied to one run of the sandbox, so this reopens it if a restart made it stale. */
int lookup_current_run(const struct invocation *call, const struct vitro_sandbox *sandbox,
		       sandbox_action *act, struct vitro_error *err);
/* Calls `act` on every operand, reporting failures and continuing. Returns the exit status. */
int lookup_each(const struct invocation *call, sandbox_action *act, struct vitro_error *err);
