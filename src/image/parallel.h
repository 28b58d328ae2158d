/* Works through a list of tasks in a few threads at once. */
#pragma once

#include "image/progress.h"

typedef int crew_task(void *context, size_t index, struct vitro_error *err);

/* The first failure abandons the meter's job, and is the one that is reported. */
int crew_run(crew_task *task, void *context, size_t count, struct meter *meter,
	     struct vitro_error *err);
