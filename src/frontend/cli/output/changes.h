/* Shows and applies the changes to a project, for each command that does so. */
#pragma once

#include <stdio.h>

#include "base/cleanup.h"
#include "frontend/cli/args/invocation.h"

/* The exit status when something is held back or in conflict. */
enum { STATUS_NOT_APPLIED = 1 };

static inline void changes_release(struct vitro_changes **changes)
{
	vitro_changes_free(*changes);
}

#define AUTO_CHANGES AUTO(changes_release)

/* It writes to stdout. A terminal gets the patch escaped, coloured and paged. */
int changes_show_patch(const struct vitro_changes *changes, struct vitro_error *err);
int changes_show_stat(const struct vitro_changes *changes, FILE *out, struct vitro_error *err);

/*
 * Prints a report of vitro_changes_apply(): what was applied to `out`, which may be NULL, and the
 * rest to stderr. Returns the exit status. `name` is the sandbox's, or NULL if it is gone.
 */
int changes_explain_apply(const char *json, const char *name, bool is_dry_run, FILE *out,
			  struct vitro_error *err);
