/* What `vitro run` does with the changes to its project: --apply, --patch, or neither. */
#pragma once

#include "frontend/cli/args/invocation.h"

struct run_changes {
	bool applies;
	struct output_file *patch; /* or NULL */
	struct vitro_changes *changes;
	size_t discarded;
};

/* Checks the flags, and that the patch can be written, before anything runs. */
int run_changes_begin(const struct invocation *call, struct run_changes *run,
		      struct vitro_error *err);
/* Takes the place of vitro_process_wait(). */
int run_changes_wait(struct run_changes *run, struct vitro_process *process,
		     struct vitro_result **result, struct vitro_error *err);
/* Prints any error itself, and returns an exit status. */
int run_changes_finish(struct run_changes *run, const struct vitro_result *result,
		       struct vitro_error *err);
void run_changes_release(struct run_changes *run);
