/* The calling thread's side of a run: sets it up and delivers its records. */
#include <poll.h>
#include <sys/eventfd.h>

#include "base/call_scope.h"
#include "base/clock.h"
#include "base/thread.h"
#include "sandbox/accessors/spec.h"
#include "workflow/scheduler/state.h"

#define PROGRESS_MS 100
/* A record has up to eight streams, each as escaped text and as base64. */
#define RECORD_BYTES_PER_OUTPUT_BYTE 64

int scheduler_new(const struct vitro_schedule *schedule, const struct vitro_cancel *cancel,
		  struct scheduler **created, struct vitro_error *err)
{
	AUTO_SCHEDULER struct scheduler *made = malloc(sizeof(*made));

	if (!made)
		return error_no_memory(err);
	*made = (struct scheduler){
		.schedule = schedule ? *schedule : schedule_defaults(),
		.callers_cancel = cancel,
		.cancel = vitro_cancel_new(),
		.results = RESULTS_FILE_INIT,
		.wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.jobs.has_room = PTHREAD_COND_INITIALIZER,
		.records.has_room = PTHREAD_COND_INITIALIZER,
		.has_freed_capacity = PTHREAD_COND_INITIALIZER,
	};
	STAILQ_INIT(&made->jobs.tasks);
	STAILQ_INIT(&made->records.tasks);
	if (!made->cancel || made->wake_fd < 0)
		return error_from_errno(err, "cannot start the jobs");
	if (made->schedule.results)
		TRY(results_file_open(&made->results, made->schedule.results, made->schedule.resume,
				      err));
	*created = take_pointer(&made);
	return 0;
}

void scheduler_free(struct scheduler **pointer)
{
	struct scheduler *scheduler = take_pointer(pointer);

	if (!scheduler)
		return;
	for (size_t i = 0; i < scheduler->pool_count; i++)
		vitro_pool_free(scheduler->pools[i]);
	free(scheduler->pools);
	results_file_close(&scheduler->results);
	close_fd(&scheduler->wake_fd);
	vitro_cancel_free(scheduler->cancel);
	free(scheduler);
}

const struct vitro_cancel *scheduler_cancel(const struct scheduler *scheduler)
{
	return scheduler->cancel;
}

void scheduler_serialize(struct scheduler *scheduler)
{
	scheduler->schedule.parallel = 1;
}

int scheduler_add_pool(struct scheduler *scheduler, const struct vitro_spec *spec,
		       const struct vitro_command *model, struct vitro_pool **pool,
		       struct vitro_error *err)
{
	const size_t parallel = scheduler->schedule.parallel;
	struct vitro_pool **slot =
		array_grow(&scheduler->pools, &scheduler->pool_count, sizeof(void *));
	struct vitro_error failure;

	if (!slot)
		return error_no_memory(err);
	if (parallel > 1 && spec_fixed_port(spec))
		return with_hint(error_set(err, VITRO_E_USAGE,
					   "%zu jobs at a time cannot share the host port %u",
					   parallel, spec_fixed_port(spec)),
				 err, "add -j 1");
	TRY(vitro_pool_new(spec, model, (unsigned)parallel, slot, err));
	*pool = *slot;
	/*
	 * Other failures can be ignored here: the jobs wait for capacity, and retry if a sandbox is
	 * lost.
	 */
	if (pool_prime(*pool, &failure) == 0 || failure.fault != FAULT_SHARED)
		return 0;
	return error_copy(err, &failure);
}

struct delivery {
	struct scheduler *scheduler;
	uint64_t count;
	uint64_t next_report;
	bool is_live; /* all records of earlier runs have been delivered */
	bool has_failed;
	bool receiver_has_stopped;
};

/* Returns 1 to stop. */
static int report_progress(struct delivery *delivery, bool is_stalled)
{
	const struct vitro_schedule *schedule = &delivery->scheduler->schedule;

	if (!schedule->progress || clock_now() < delivery->next_report)
		return 0;
	delivery->next_report = clock_after_ms(PROGRESS_MS);
	return !call_progress(schedule->progress, schedule->progress_context,
			      !delivery->is_live ? "resuming"
			      : is_stalled	 ? "running, and waiting for room"
						 : "running",
			      delivery->count, delivery->scheduler->workflow->total);
}

/* Returns 1 to stop. */
static int notify_record(void *context, const json_t *record, const char *line,
			 struct vitro_error *err)
{
	struct delivery *delivery = context;
	const struct vitro_schedule *schedule = &delivery->scheduler->schedule;
	const struct workflow *workflow = delivery->scheduler->workflow;

	delivery->count++;
	if (workflow->note)
		TRY(workflow->note(workflow->context, record, err));
	if (schedule->receiver && !delivery->receiver_has_stopped) {
		/* The receiver may use the library itself. */
		CALL_SCOPE(NULL, NULL);

		delivery->receiver_has_stopped =
			!schedule->receiver(schedule->receiver_context, line, !delivery->is_live);
	}
	if (delivery->is_live || delivery->receiver_has_stopped)
		return delivery->receiver_has_stopped;
	return cancel_has_fired(delivery->scheduler->callers_cancel) ||
	       report_progress(delivery, false);
}

static int load_earlier_record(void *context, const json_t *record, const char *line,
			       struct vitro_error *err)
{
	const struct scheduler *scheduler = ((struct delivery *)context)->scheduler;
	struct run_settings *settings = scheduler->workflow->settings;

	/* If cancellation interrupted the collection of the settings, they must not be compared. */
	if (cancel_has_fired(scheduler->callers_cancel))
		return 1;
	if (settings)
		TRY(run_settings_check(settings, record, scheduler->results.path, err));
	return notify_record(context, record, line, err);
}

/* Records are delivered even after a stop, since their jobs finished normally. */
static void deliver(struct delivery *delivery, struct task *task)
{
	struct scheduler *scheduler = delivery->scheduler;
	struct vitro_error failure;

	if (!delivery->has_failed) {
		int status = results_file_append(&scheduler->results, task->line, &failure);

		if (status == 0)
			status = notify_record(delivery, task->record, task->line, &failure);
		delivery->has_failed = status < 0;
		if (status != 0)
			scheduler_stop(scheduler, status < 0 ? &failure : NULL);
	}
	task_free(scheduler, task);
}

/* Returns false when the reader and the jobs have ended, and every record has been delivered. */
static bool poll_once(struct delivery *delivery)
{
	struct scheduler *scheduler = delivery->scheduler;
	struct pollfd watched[] = { { .fd = scheduler->wake_fd, .events = POLLIN },
				    { .fd = -1, .events = POLLIN } };
	bool is_over, is_stalled;
	struct task *task;
	eventfd_t count;

	pthread_mutex_lock(&scheduler->lock);
	task = task_queue_pop(&scheduler->records);
	is_over = !task && scheduler->producers == 0;
	is_stalled = scheduler->stalled_jobs > 0;
	if (scheduler->callers_cancel && !scheduler->is_stopped)
		watched[1].fd = scheduler->callers_cancel->fd;
	pthread_mutex_unlock(&scheduler->lock);
	if (is_over)
		return false;
	if (task)
		deliver(delivery, task);
	if (report_progress(delivery, is_stalled))
		scheduler_stop(scheduler, NULL);
	poll(watched, ARRAY_SIZE(watched),
	     task			    ? 0
	     : scheduler->schedule.progress ? PROGRESS_MS
					    : -1);
	if (watched[0].revents)
		eventfd_read(scheduler->wake_fd, &count);
	if (watched[1].revents)
		scheduler_stop(scheduler, NULL);
	return true;
}

static int run_jobs(struct delivery *delivery, struct vitro_error *err)
{
	struct scheduler *scheduler = delivery->scheduler;
	pthread_t reader;

	delivery->is_live = true;
	scheduler->producers = 1;
	thread_pool_init(&scheduler->threads, scheduler->schedule.parallel, scheduler_run_next_job,
			 scheduler);
	if (thread_start(&reader, scheduler_read_jobs, scheduler) < 0)
		return error_from_errno(err, "cannot start a thread");
	while (poll_once(delivery))
		continue;
	pthread_join(reader, NULL);
	thread_pool_release(&scheduler->threads);
	while (scheduler->jobs.count > 0)
		task_free(scheduler, task_queue_pop(&scheduler->jobs));
	if (scheduler->failure.code)
		return error_copy(err, &scheduler->failure);
	TRY(results_file_sync(&scheduler->results, err));
	return scheduler->is_stopped;
}

int scheduler_run(struct scheduler *scheduler, const struct workflow *workflow,
		  struct vitro_error *err)
{
	const struct vitro_schedule *schedule = &scheduler->schedule;
	struct delivery delivery = { .scheduler = scheduler };
	int status;

	scheduler->workflow = workflow;
	scheduler->results.longest_line += RECORD_BYTES_PER_OUTPUT_BYTE * workflow->max_output;
	status = results_file_load(&scheduler->results, workflow->schema, load_earlier_record,
				   &delivery, err);
	if (status == 0 && workflow->settings)
		status = run_settings_finish(workflow->settings, err);
	if (status == 0)
		status = run_jobs(&delivery, err);
	if (schedule->progress)
		call_progress(schedule->progress, schedule->progress_context, NULL, delivery.count,
			      workflow->total);
	return status;
}
