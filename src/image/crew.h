/* Works through a list of tasks in a few threads at once. */
#pragma once

#include "image/meter.h"

typedef int crew_task(void *context, size_t index, struct vitro_error *err);

/* The first failure abandons the meter's job, and is the one that is reported. */
int crew_run(crew_task *task, void *context, size_t count, struct meter *meter,
	     struct vitro_error *err);

/* Starts a thread that takes none of the process's signals. Returns 0, or -1 with errno set. */
int quiet_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
