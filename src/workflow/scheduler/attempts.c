/* What becomes of one job: it is waited with, run again, recorded, or the end of the run. */
#include "base/clock.h"
#include "base/text/quantity.h"
#include "base/thread.h"
#include "sandbox/error_report.h"
#include "workflow/scheduler/state.h"

/* Of a job whose sandbox is lost. A workload may be what brings that about, so there is a bound. */
#define MOST_ATTEMPTS 3

#define FIRST_BACK_OFF (100 * MILLISECOND)
#define LONGEST_BACK_OFF (5 * SECOND)
/* With no job ending for so long, our own spares may be what takes the room. */
#define SPARES_SUSPECTED (3 * SECOND)
#define LONGEST_STALL (300 * SECOND)
/* No refusal takes so long, so an attempt that does has its sandbox. */
#define SURELY_RUNNING (60 * SECOND)

static bool is_called_off(const struct scheduler *scheduler)
{
	/* The caller's too: a Ctrl-C also ends an engine's client, and that is no job's failure. */
	return cancel_has_fired(scheduler->cancel) || cancel_has_fired(scheduler->callers_cancel);
}

static void note_attempt(struct worker *worker, uint64_t began_at)
{
	pthread_mutex_lock(&worker->scheduler->lock);
	worker->began_at = began_at;
	pthread_mutex_unlock(&worker->scheduler->lock);
}

static bool is_any_running(const struct scheduler *scheduler, uint64_t now)
{
	for (size_t i = 0; i < scheduler->worker_count; i++)
		if (scheduler->workers[i].began_at &&
		    scheduler->workers[i].began_at + SURELY_RUNNING < now)
			return true;
	return false;
}

/* Returns false if there has been no room for so long that there may never be. */
static bool wait_for_room(struct scheduler *scheduler, uint64_t stalled_at, uint64_t pause)
{
	uint64_t now, quiet_for;
	bool has_hope;

	pthread_mutex_lock(&scheduler->lock);
	scheduler->stalled_jobs++;
	if (!scheduler->is_stopped)
		thread_wait(&scheduler->has_freed_room, &scheduler->lock, clock_now() + pause);
	scheduler->stalled_jobs--;
	now = clock_now();
	quiet_for = now - (scheduler->last_end > stalled_at ? scheduler->last_end : stalled_at);
	has_hope = quiet_for < LONGEST_STALL || is_any_running(scheduler, now);
	pthread_mutex_unlock(&scheduler->lock);
	for (size_t i = 0; i < scheduler->pool_count && quiet_for > SPARES_SUSPECTED; i++)
		pool_stand_down(scheduler->pools[i]);
	return has_hope;
}

/* A refusal for want of room is no attempt. */
static int attempt(struct worker *worker, void *job, json_t **record, struct vitro_error *err)
{
	struct scheduler *scheduler = worker->scheduler;
	const struct workflow *workflow = scheduler->workflow;
	const uint64_t first_at = clock_now();
	uint64_t pause = FIRST_BACK_OFF;
	int status;

	do {
		json_decref(take_pointer(record));
		note_attempt(worker, clock_now());
		status = workflow->run(workflow->context, job, record, err);
		note_attempt(worker, 0);
		if (status >= 0 || err->fault != FAULT_BUSY)
			return status;
		if (!wait_for_room(scheduler, first_at, pause))
			break;
		pause = 2 * pause < LONGEST_BACK_OFF ? 2 * pause : LONGEST_BACK_OFF;
	} while (!is_called_off(scheduler));
	error_describe(err, status, 0, "there was no room for a sandbox for %s: %s",
		       describe_duration(LONGEST_STALL / MILLISECOND).text, err->message);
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

bool worker_perform(struct worker *worker, struct task *task)
{
	struct scheduler *scheduler = worker->scheduler;
	const struct run_settings *settings = scheduler->workflow->settings;
	struct vitro_error failure = { 0 };
	AUTO_JSON json_t *record = NULL;
	unsigned attempts = 0;
	int status;

	do {
		status = attempt(worker, task->data, &record, &failure);
		if (is_called_off(scheduler)) {
			scheduler_stop(scheduler, NULL);
			return false;
		}
	} while (++attempts < MOST_ATTEMPTS && status < 0 && failure.fault == FAULT_LOST);
	if (status < 0 && failure.fault == FAULT_SHARED) {
		scheduler_stop(scheduler, &failure);
		return false;
	}
	if (status < 0) {
		json_decref(record);
		record = describe_failure(scheduler->workflow, task->data, &failure);
	}
	task->record =
		ledger_stamp(record, task->mark, attempts, settings ? settings->digests : NULL);
	task->line = json_line(json_incref(task->record));
	if (task->line)
		return true;
	(void)error_no_memory(&failure);
	scheduler_stop(scheduler, &failure);
	return false;
}
