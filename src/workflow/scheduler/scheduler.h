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
	 * Tells this job from any other that could be in its place. It is stored: see
	 * digest_add().
	 */
	uint64_t digest;
};

/*
 * Every record gets the member "job": {number, digest, attempts}. Jobs are numbered from 1 in the
 * order of next(), which must be the same each time, so that a run can be resumed.
 */
struct workflow {
	const char *schema; /* of its records; a results file with any other is refused */
	void *context;
	/* How many jobs there are, or 0 if that is not known. It is only for the progress. */
	uint64_t total;
	struct run_settings *settings; /* stored and compared, if there is a results file */
	uint64_t max_output;	       /* of a stream: it bounds the size of a record */

	/*
	 * In one thread. 1 with a job, 0 at the end, or an error, which ends the run once the jobs
	 * before it are done. If it waits, it must also watch the `fd` of scheduler_cancel().
	 */
	int (*next)(void *context, struct job *job, struct vitro_error *err);
	/*
	 * In many threads at once, and perhaps more than once for a job. Its commands must have the
	 * token of scheduler_cancel(). What it gives after that has fired is dropped.
	 */
	int (*run)(void *context, void *job, json_t **record, struct vitro_error *err);
	/*
	 * For a job that failed: the members that name it, such as {"input": ...}, or NULL if
	 * memory ran out. Its record is a vitro.error/1 report with these added.
	 */
	json_t *(*identify)(void *context, void *job);
	void (*free_job)(void *job);
	/*
	 * May be NULL. In the caller's thread, for each record, those of an earlier run first.
	 * These come from a file, so any member may be missing.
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

/* Fires when the caller's token does, and when the run fails. */
const struct vitro_cancel *scheduler_cancel(const struct scheduler *scheduler);
/*
 * For a workflow whose jobs cannot overlap, whatever the schedule says. Before any pool is
 * added.
 */
void scheduler_serialize(struct scheduler *scheduler);
/*
 * Before the run: a pool of the right size, which stays the scheduler's. Its first sandbox is made
 * now, so that an image is pulled once, and a mistake in the spec shows before any job is read.
 */
int scheduler_add_pool(struct scheduler *scheduler, const struct vitro_spec *spec,
		       const struct vitro_command *model, struct vitro_pool **pool,
		       struct vitro_error *err);
/* Once. Returns 0 when every job has its record, or 1 if the token or the receiver stopped it. */
int scheduler_run(struct scheduler *scheduler, const struct workflow *workflow,
		  struct vitro_error *err);
