/* Runs one job, and decides whether to wait for capacity, retry it, record it or end the run. */
#include "base/cancel.h"
#include "base/clock.h"
#include "base/text/quantity.h"
#include "base/thread.h"
#include "sandbox/error_report.h"
#include "workflow/scheduler/state.h"

/*
 * The limit for a job whose sandbox is lost. The workload itself may be the cause, so retries must
 * be bounded.
 */
#define MAX_ATTEMPTS 3

#define FIRST_BACK_OFF (100 * MILLISECOND)
#define MAX_BACK_OFF (5 * SECOND)
/* If no job has ended for this long, our own spares may be using up the capacity. */
#define DRAIN_SPARES_AFTER (3 * SECOND)
#define MAX_STALL (300 * SECOND)
/* No refusal takes this long, so an attempt of this age must have its sandbox. */
#define ASSUME_RUNNING_AFTER (60 * SECOND)

static bool is_cancelled(const struct scheduler *scheduler)
{
	/*
	 * Check the caller's token too: Ctrl-C also kills an engine's client, and that is not the
	 * job's failure.
	 */
	return cancel_has_fired(scheduler->cancel) || cancel_has_fired(scheduler->callers_cancel);
}

static void set_attempt_start(struct worker *worker, uint64_t began_at)
{
	pthread_mutex_lock(&worker->scheduler->lock);
	worker->began_at = began_at;
	pthread_mutex_unlock(&worker->scheduler->lock);
}

static bool is_any_running(const struct scheduler *scheduler, uint64_t now)
{
	const struct worker *worker;

	LIST_FOREACH (worker, &scheduler->workers, link)
		if (worker->began_at && worker->began_at + ASSUME_RUNNING_AFTER < now)
			return true;
	return false;
}

/* Returns false if the engine has been full for so long that waiting seems hopeless. */
static bool wait_for_capacity(struct scheduler *scheduler, uint64_t stalled_at, uint64_t pause)
{
	uint64_t now, quiet_for;
	bool keeps_waiting;

	pthread_mutex_lock(&scheduler->lock);
	scheduler->stalled_jobs++;
	if (!scheduler->is_stopped)
		thread_wait(&scheduler->has_freed_capacity, &scheduler->lock, clock_now() + pause);
	scheduler->stalled_jobs--;
	now = clock_now();
	quiet_for = now - (scheduler->last_end > stalled_at ? scheduler->last_end : stalled_at);
	keeps_waiting = quiet_for < MAX_STALL || is_any_running(scheduler, now);
	pthread_mutex_unlock(&scheduler->lock);
	for (size_t i = 0; i < scheduler->pool_count && quiet_for > DRAIN_SPARES_AFTER; i++)
		pool_drain(scheduler->pools[i]);
	return keeps_waiting;
}

/* A refusal for lack of capacity does not count as an attempt. */
static int attempt(struct worker *worker, void *job, json_t **record, struct vitro_error *err)
{
	struct scheduler *scheduler = worker->scheduler;
	const struct workflow *workflow = scheduler->workflow;
	const uint64_t first_at = clock_now();
	uint64_t pause = FIRST_BACK_OFF;
	int status;

	do {
		json_decref(take_pointer(record));
		set_attempt_start(worker, clock_now());
		status = workflow->run(workflow->context, job, record, err);
		set_attempt_start(worker, 0);
		if (status >= 0 || err->fault != FAULT_BUSY)
			return status;
		if (!wait_for_capacity(scheduler, first_at, pause))
			break;
		pause = 2 * pause < MAX_BACK_OFF ? 2 * pause : MAX_BACK_OFF;
	} while (!is_cancelled(scheduler));
	error_describe(err, status, 0, "there was no room for a sandbox for %s: %s",
		       describe_duration(MAX_STALL / MILLISECOND).text, err->message);
	err->fault = FAULT_SHARED;
	return status;
}

static json_t *describe_failure(const struct workflow *workflow, void *job,
				const struct vitro_error *failure)
{
	AUTO_JSON json_t *record = workflow->identify(workflow->context, job);

	if (json_object_set_new(record, "schema", json_string("vitro.error/1")) < 0 ||
	    json_object_set_new(record, "error", error_to_json(failure)) < 0)
		return NULL;
	return take_pointer(&record);
}

bool worker_run_job(struct worker *worker, struct task *task)
{
	struct scheduler *scheduler = worker->scheduler;
	const struct run_settings *settings = scheduler->workflow->settings;
	struct vitro_error failure = { 0 };
	AUTO_JSON json_t *record = NULL;
	unsigned attempts = 0;
	int status;

	do {
		status = attempt(worker, task->data, &record, &failure);
		if (is_cancelled(scheduler)) {
			scheduler_stop(scheduler, NULL);
			return false;
		}
	} while (++attempts < MAX_ATTEMPTS && status < 0 && failure.fault == FAULT_LOST);
	if (status < 0 && failure.fault == FAULT_SHARED) {
		scheduler_stop(scheduler, &failure);
		return false;
	}
	if (status < 0) {
		json_decref(record);
		record = describe_failure(scheduler->workflow, task->data, &failure);
	}
	task->record = results_file_stamp(record, task->mark, attempts,
					  settings ? settings->digests : NULL);
	task->line = json_line(json_incref(task->record));
	if (task->line)
		return true;
	(void)error_no_memory(&failure);
	scheduler_stop(scheduler, &failure);
	return false;
}
