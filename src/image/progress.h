/*
 * Tracks the progress of any number of threads, and reports it on the thread that started the job.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/error.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

struct progress_tracker {
	vitro_progress *progress; /* may be NULL */
	void *context;
	pthread_t owner;
	char activity[320];
	uint64_t total;
	unsigned passes;
	uint64_t next_report;
	_Atomic uint64_t work;
	atomic_bool cancelled; /* by the caller, or because one part has failed */
};

#define PROGRESS_TRACKER_INIT(function, argument)                                      \
	{                                                                              \
		.progress = (function), .context = (argument), .owner = pthread_self() \
	}
#define AUTO_PROGRESS_TRACKER AUTO(progress_tracker_finish)

/* Starts a stage, in which each of `total` bytes will be counted `passes` times. */
void progress_tracker_begin(struct progress_tracker *tracker, const char *verb, const char *name,
			    uint64_t total, unsigned passes);
/* Counts `bytes` of work. Fails if the job was cancelled. */
int progress_tracker_add(struct progress_tracker *tracker, uint64_t bytes, struct vitro_error *err);
void progress_tracker_finish(struct progress_tracker *tracker);
