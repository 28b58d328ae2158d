/* Shared by `batch` and `repro`: the GROUP_SCHEDULE flags, the progress bar and Ctrl-C handling. */
#pragma once

#include "frontend/cli/args/invocation.h"
#include "frontend/cli/interruption.h"
#include "frontend/cli/output/progress.h"

/* Set the first three members and `bar.noun`, such as "jobs", and leave the rest zeroed. */
struct scheduled_run {
	const struct invocation *call;
	/* Gets each record while the bar is hidden. stdout is flushed after it. */
	vitro_receiver *receiver;
	void *context;

	struct progress bar;
	struct progress pull;
	struct vitro_schedule *schedule;
	struct interruption interruption;
	int write_error; /* of stdout */
};

/* Creates the schedule, gives `command` a token that signals fire, and shows a pull's progress. */
int scheduled_run_begin(struct scheduled_run *scheduled, struct vitro_spec *spec,
			struct vitro_command *command, struct vitro_error *err);
/*
 * Call this even if scheduled_run_begin() failed. `code` is what it or the library's run returned.
 * Returns 0 if every job has a record, an error code, or, after printing how to resume, the exit
 * status for the signal that stopped the run.
 */
int scheduled_run_end(struct scheduled_run *scheduled, int code, struct vitro_error *err);
