/*
 * A sandbox for one call at a time, which each call finds as it was at the start. It is reused if
 * it can be shown to be in that state again, and otherwise replaced. Any one thread may use it.
 */
#pragma once

#include "sandbox/files/change_set.h"

/* A zeroed struct has no sandbox yet. */
struct clean_sandbox {
	struct vitro_sandbox *sandbox;
	struct change_set files; /* the changes since the start */
	bool knows_changes;	 /* `files` is up to date, and no process is left to change that */
	bool is_used;		 /* set by the caller once it runs anything */
};

void clean_sandbox_release(struct clean_sandbox *clean);
/* Makes it ready for a call. `model` has the environment, and no program. */
int clean_sandbox_prepare(struct clean_sandbox *clean, const struct vitro_spec *spec,
			  const struct vitro_command *model, struct vitro_error *err);
/* Fills `files` after a call. Without this step, the sandbox is never reused. */
int clean_sandbox_list_changes(struct clean_sandbox *clean, struct vitro_error *err);
