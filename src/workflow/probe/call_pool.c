/*
 * Runs independent calls in parallel. Each thread has a sandbox of its own, and only the caller's
 * thread touches the session: it records the calls in the order of the list.
 */
#include <pthread.h>
#include <string.h>

#include "base/clock.h"
#include "base/thread.h"
#include "base/thread_pool.h"
#include "workflow/probe/call.h"
#include "workflow/probe/clean_sandbox.h"

#define PROGRESS_INTERVAL_MS 100

/* What lasts from one list of calls to the next. */
struct call_pool {
	struct vitro_spec *spec;
	struct vitro_command *idle_command;
	struct clean_sandbox *sandboxes;
	size_t size;
};

struct job {
	struct call_outcome outcome;
	/* Set if the call left files to copy out. Its thread waits until that is done. */
	const struct clean_sandbox *source;
	bool is_done;
};

struct batch {
	struct probe_session *session;
	const struct probe_call *calls;
	struct job *jobs;
	struct vitro_cancel *cancel;

	pthread_mutex_t lock; /* protects the members below, and `is_done` */
	pthread_cond_t has_changed;
	size_t end; /* no call from here on is started */
	size_t started;
	size_t recorded;
	size_t threads_begun;
	size_t threads_left;
	bool is_closing;
	bool lacks_sandbox;
	struct vitro_error start_failure;
};

void call_pool_free(struct call_pool *pool)
{
	if (!pool)
		return;
	for (size_t i = 0; i < pool->size; i++)
		clean_sandbox_release(&pool->sandboxes[i]);
	free(pool->sandboxes);
	vitro_command_free(pool->idle_command);
	vitro_spec_free(pool->spec);
	free(pool);
}

static int open_pool(struct probe_session *session, struct vitro_error *err)
{
	struct call_pool *pool = session->pool = calloc(1, sizeof(*pool));
	/* All sandboxes share a writable mount, where calls that overlap could see each other. */
	const size_t size = probe_session_has_writable_mount(session) ? 1 : session->probe->jobs;

	if (!pool || !(pool->sandboxes = calloc(size, sizeof(*pool->sandboxes))))
		return error_no_memory(err);
	pool->size = size;
	TRY(probe_session_idle_command(session, &pool->idle_command, err));
	return probe_session_scratch_spec(session, &pool->spec, err);
}

static void run_job(const struct batch *batch, size_t index, struct clean_sandbox *clean)
{
	const struct probe_session *session = batch->session;
	struct job *job = &batch->jobs[index];
	struct call_outcome *outcome = &job->outcome;

	if (call_execute(session, clean->sandbox, &batch->calls[index], batch->cancel,
			 &outcome->result, &outcome->failure) < 0 ||
	    clean_sandbox_list_changes(clean, &outcome->failure) < 0)
		return;
	call_outcome_set_changes(outcome, session, &clean->files);
	if (copy_out_wants(session, clean->sandbox, &clean->files))
		job->source = clean;
	/* What exhausted the memory may be neither a file nor a process. */
	if (vitro_result_outcome(outcome->result) == VITRO_OOM)
		clean->knows_changes = false;
}

static bool has_calls_left(const struct batch *batch)
{
	return batch->started < batch->end && clock_now() < batch->session->deadline;
}

/* A thread that gets no sandbox leaves its share to the others, as under a cluster's quota. */
static void work(void *context)
{
	struct batch *batch = context;
	struct call_pool *pool = batch->session->pool;
	struct clean_sandbox *clean;

	pthread_mutex_lock(&batch->lock);
	clean = &pool->sandboxes[batch->threads_begun++];
	while (has_calls_left(batch)) {
		struct vitro_error failure;
		size_t index;
		int status;

		pthread_mutex_unlock(&batch->lock);
		status = clean_sandbox_prepare(clean, pool->spec, pool->idle_command, &failure);
		pthread_mutex_lock(&batch->lock);
		if (status < 0) {
			batch->lacks_sandbox = true;
			batch->start_failure = failure;
			break;
		}
		if (!has_calls_left(batch))
			break;
		index = batch->started++;
		clean->is_used = true;
		pthread_mutex_unlock(&batch->lock);
		run_job(batch, index, clean);
		pthread_mutex_lock(&batch->lock);
		batch->jobs[index].is_done = true;
		pthread_cond_broadcast(&batch->has_changed);
		while (batch->jobs[index].source && batch->recorded <= index && !batch->is_closing)
			pthread_cond_wait(&batch->has_changed, &batch->lock);
	}
	batch->threads_left--;
	pthread_cond_broadcast(&batch->has_changed);
	pthread_mutex_unlock(&batch->lock);
}

/* Ends the calls that are running, and starts no more. The caller holds the lock. */
static void stop_calls(struct batch *batch)
{
	batch->end = batch->started;
	vitro_cancel_fire(batch->cancel);
}

/* Counts the jobs before `index` as recorded. Returns false if that job will never be done. */
static bool await_job(struct batch *batch, size_t index, const char *title)
{
	bool is_done;

	for (bool is_pending = true; is_pending;) {
		const bool goes_on = probe_session_progress(batch->session, "exploring", title);

		pthread_mutex_lock(&batch->lock);
		if (!goes_on)
			stop_calls(batch);
		if (batch->recorded < index) {
			batch->recorded = index;
			pthread_cond_broadcast(&batch->has_changed);
		}
		if (!batch->jobs[index].is_done && batch->threads_left > 0)
			thread_wait(&batch->has_changed, &batch->lock,
				    clock_after_ms(PROGRESS_INTERVAL_MS));
		is_done = batch->jobs[index].is_done;
		is_pending = !is_done && batch->threads_left > 0;
		pthread_mutex_unlock(&batch->lock);
	}
	return is_done;
}

/* A call is missing because of the caller, the limit on time, or a sandbox that did not start. */
static int explain_missing_call(struct batch *batch, struct vitro_error *err)
{
	struct probe_session *session = batch->session;
	int may;

	TRY(may = probe_session_may_continue(session, err));
	if (!may || !batch->lacks_sandbox)
		return 0;
	session->reached_limit = true;
	return probe_session_note_incomplete(session, "the remaining steps", err,
					     "no sandbox could be started for them: %s",
					     batch->start_failure.message);
}

static int record_in_order(struct batch *batch, size_t count, struct vitro_result **results,
			   struct vitro_error *err)
{
	struct probe_session *session = batch->session;
	unsigned timeouts = 0;

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *title = call_title(session, &batch->calls[i]);
		struct job *job = &batch->jobs[i];

		if (!title)
			return error_no_memory(err);
		if (timeouts == MAX_CONSECUTIVE_TIMEOUTS)
			return probe_session_unexplored(
				session, title, err,
				"it and %zu more calls were left out after %d timeouts in a row",
				count - i - 1, MAX_CONSECUTIVE_TIMEOUTS);
		if (!await_job(batch, i, title))
			return explain_missing_call(batch, err);
		TRY(call_record(session, &batch->calls[i], title, &job->outcome, err));
		if (job->source)
			TRY(copy_out_changes(session, job->source->sandbox, &job->source->files,
					     err));
		results[i] = take_pointer(&job->outcome.result);
		if (results[i] && !batch->calls[i].timeout_ms &&
		    vitro_result_outcome(results[i]) == VITRO_TIMEOUT)
			timeouts++;
		else
			timeouts = 0;
	}
	return 0;
}

static int run_batch(struct batch *batch, size_t count, struct vitro_result **results,
		     struct vitro_error *err)
{
	const size_t size = batch->session->pool->size;
	struct thread_pool threads;
	int status;

	thread_pool_init(&threads, size, work, batch);
	pthread_mutex_lock(&batch->lock);
	while (batch->threads_left < size && batch->threads_left < count &&
	       thread_pool_submit(&threads) >= 0)
		batch->threads_left++;
	status = batch->threads_left > 0 ? 0 : error_from_errno(err, "cannot start a thread");
	pthread_mutex_unlock(&batch->lock);
	if (status == 0)
		status = record_in_order(batch, count, results, err);
	pthread_mutex_lock(&batch->lock);
	stop_calls(batch);
	batch->is_closing = true;
	pthread_cond_broadcast(&batch->has_changed);
	pthread_mutex_unlock(&batch->lock);
	thread_pool_release(&threads);
	return status;
}

int call_run_all(struct probe_session *session, const struct probe_call *calls, size_t count,
		 struct vitro_result **results, struct vitro_error *err)
{
	struct batch batch = { .session = session,
			       .calls = calls,
			       .lock = PTHREAD_MUTEX_INITIALIZER,
			       .has_changed = PTHREAD_COND_INITIALIZER };
	size_t allowed;
	int status;

	for (size_t i = 0; i < count; i++)
		results[i] = NULL;
	if (count == 0 || (status = probe_session_may_continue(session, err)) == 0)
		return 0;
	TRY(status);
	if (!session->pool)
		TRY(open_pool(session, err));
	allowed = count < MAX_CALLS - session->calls ? count : MAX_CALLS - session->calls;
	batch.end = allowed;
	batch.jobs = calloc(allowed, sizeof(*batch.jobs));
	batch.cancel = vitro_cancel_new();
	status = batch.jobs && batch.cancel ? run_batch(&batch, allowed, results, err)
					    : error_from_errno(err, "cannot prepare the calls");
	for (size_t i = 0; batch.jobs && i < allowed; i++)
		call_outcome_release(&batch.jobs[i].outcome);
	free(batch.jobs);
	vitro_cancel_free(batch.cancel);
	if (status == 0 && allowed < count)
		status = probe_session_may_continue(session, err);
	return status < 0 ? status : 0;
}

int call_run(struct probe_session *session, const struct probe_call *call,
	     struct vitro_result **result, struct vitro_error *err)
{
	return call_run_all(session, call, 1, result, err);
}
