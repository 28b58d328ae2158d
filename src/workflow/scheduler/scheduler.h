/*
 * Runs the jobs of a workflow several at a time, and gives one record for each.
 *
 *	reader thread		workers			the caller's thread
 *	next() --> short queue --> run() --> short queue --> results file, note(), receiver
 *
 * A job is run again after an error that is FAULT_BUSY or, a few times, FAULT_LOST. FAULT_SHARED
 * ends the whole run. Any other error becomes the job's record, and the rest go on.
 */
#pragma once

#include "base/fnv.h"
#include "sandbox/pool/pool.h"
#include "workflow/scheduler/run_settings.h"
#include "json/text.h"

struct job {
	void *data;
	/*
	 * Distinguishes this job from any other with the same number. It is stored: see
	 * digest_add().
	 */
	uint64_t digest;
};

/*
 * Every record gets the member "job": {number, digest, attempts}. Jobs are numbered from 1 in the
 * order of next(), which must be the same each time, so that a run can be resumed.
 */
struct workflow {
	const char *schema; /* schema of its records; a results file with another is refused */
	void *context;
	/* The number of jobs, or 0 if it is unknown. It is used only for progress reports. */
	uint64_t total;
	struct run_settings *settings; /* stored and compared, if there is a results file */
	uint64_t max_output;	       /* limit for each stream; it bounds the size of a record */

	/*
	 * Called from one thread. Returns 1 with a job, 0 at the end, or an error, which ends the
	 * run once the earlier jobs are done. If it blocks, it must also watch the `fd` of
	 * scheduler_cancel().
	 */
	int (*next)(void *context, struct job *job, struct vitro_error *err);
	/*
	 * Called from many threads at once, and possibly more than once for a job. Its commands
	 * must use the token from scheduler_cancel(). A record returned after that has fired is
	 * dropped.
	 */
	int (*run)(void *context, void *job, json_t **record, struct vitro_error *err);
	/*
	 * Returns the members that identify a failed job, such as {"input": ...}, or NULL if memory
	 * ran out. They are added to a vitro.error/1 report to form its record.
	 */
	json_t *(*identify)(void *context, void *job);
	void (*free_job)(void *job);
	/*
	 * Optional. Called in the caller's thread for each record, starting with those of earlier
	 * runs. Those come from a file, so any member may be missing.
	 */
	int (*note)(void *context, const json_t *record, struct vitro_error *err);
};

struct scheduler;

/*
 * Opens and locks the results file, if there is one. `schedule` may be NULL for the defaults, and
 * `cancel` may be NULL. Both must outlive the scheduler.
 */
int scheduler_new(const struct vitro_schedule *schedule, const struct vitro_cancel *cancel,
		  struct scheduler **created, struct vitro_error *err);
void scheduler_free(struct scheduler **pointer);
#define AUTO_SCHEDULER AUTO(scheduler_free)

/* Returns a token that fires when the caller's token does, and when the run fails. */
const struct vitro_cancel *scheduler_cancel(const struct scheduler *scheduler);
/* Runs one job at a time, whatever the schedule says. Call it before adding any pool. */
void scheduler_serialize(struct scheduler *scheduler);
/*
 * Adds a pool of the right size, which the scheduler owns. Call it before the run. The first
 * sandbox is created now, so that the image is pulled once, and a mistake in the spec is reported
 * before any job is read.
 */
int scheduler_add_pool(struct scheduler *scheduler, const struct vitro_spec *spec,
		       const struct vitro_command *model, struct vitro_pool **pool,
		       struct vitro_error *err);
/*
 * Call this only once. Returns 0 when every job has a record, or 1 if the token or the receiver
 * stopped the run.
 */
int scheduler_run(struct scheduler *scheduler, const struct workflow *workflow,
		  struct vitro_error *err);
