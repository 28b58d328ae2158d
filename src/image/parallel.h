/* Runs a list of tasks on a few threads, and reports their progress. */
#pragma once

#include "image/progress.h"

typedef int parallel_task(void *context, size_t index, struct vitro_error *err);

/* The first failure cancels the tracker's job, and is the one that is reported. */
int parallel_run(parallel_task *task, void *context, size_t count, struct progress_tracker *tracker,
		 struct vitro_error *err);
