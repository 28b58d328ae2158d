/* The options of a scheduled run: parallelism, the results file and callbacks. */
#pragma once

#include "base/error.h"
#include "base/strlist.h"

struct vitro_schedule {
	size_t parallel;
	char *results; /* may be NULL */
	bool resume;
	struct strlist ignored; /* paths */
	vitro_receiver *receiver;
	void *receiver_context;
	vitro_progress *progress;
	void *progress_context;
};

struct vitro_schedule schedule_defaults(void);
