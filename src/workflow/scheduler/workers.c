/* The threads of a run: one that reads jobs, and the workers that it starts for them. */
#include <sys/eventfd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "workflow/scheduler/state.h"

/*
 * A resumed run holds back up to this many jobs while it checks that the later, completed ones are
 * unchanged.
 */
#define MAX_HELD_BACK 4096

static void task_queue_push(struct task_queue *queue, struct task *task)
{
	STAILQ_INSERT_TAIL(&queue->tasks, task, next);
	queue->count++;
}

struct task *task_queue_pop(struct task_queue *queue)
{
	struct task *task = STAILQ_FIRST(&queue->tasks);

	if (task) {
		STAILQ_REMOVE_HEAD(&queue->tasks, next);
		queue->count--;
		pthread_cond_signal(&queue->has_room);
	}
	return task;
}

static void await_room(struct scheduler *scheduler, struct task_queue *queue)
{
	while (queue->count >= scheduler->schedule.parallel && !scheduler->is_stopped)
		pthread_cond_wait(&queue->has_room, &scheduler->lock);
}

/* The lock is held. */
static void end_producer(struct scheduler *scheduler)
{
	scheduler->producers--;
	eventfd_write(scheduler->wake_fd, 1);
}

void task_free(const struct scheduler *scheduler, struct task *task)
{
	if (task->data)
		scheduler->workflow->free_job(task->data);
	json_decref(task->record);
	free(task->line);
	free(task);
}

void scheduler_stop(struct scheduler *scheduler, const struct vitro_error *failure)
{
	pthread_mutex_lock(&scheduler->lock);
	if (failure && !scheduler->failure.code)
		scheduler->failure = *failure;
	scheduler->is_stopped = true;
	vitro_cancel_fire(scheduler->cancel);
	for (size_t i = 0; i < scheduler->pool_count; i++)
		pool_cancel(scheduler->pools[i]);
	pthread_cond_broadcast(&scheduler->has_freed_capacity);
	pthread_cond_broadcast(&scheduler->jobs.has_room);
	pthread_cond_broadcast(&scheduler->records.has_room);
	pthread_mutex_unlock(&scheduler->lock);
}

/* The lock is held on entry and on return. */
static void run_job(struct scheduler *scheduler, struct task *task)
{
	struct worker worker = { .scheduler = scheduler };

	LIST_INSERT_HEAD(&scheduler->workers, &worker, link);
	pthread_mutex_unlock(&scheduler->lock);
	if (!worker_run_job(&worker, task))
		task_free(scheduler, take_pointer(&task));
	pthread_mutex_lock(&scheduler->lock);
	LIST_REMOVE(&worker, link);
	scheduler->last_end = clock_now();
	pthread_cond_signal(&scheduler->has_freed_capacity);
	if (task) {
		await_room(scheduler, &scheduler->records);
		task_queue_push(&scheduler->records, task);
	}
}

void scheduler_run_next_job(void *context)
{
	struct scheduler *scheduler = context;

	pthread_mutex_lock(&scheduler->lock);
	if (!scheduler->is_stopped)
		run_job(scheduler, task_queue_pop(&scheduler->jobs));
	end_producer(scheduler);
	pthread_mutex_unlock(&scheduler->lock);
}

/* Running on fewer threads than the caller asked for counts as a failure. The lock is held. */
static int submit_job(struct scheduler *scheduler, struct task *task, struct vitro_error *err)
{
	int status;

	task_queue_push(&scheduler->jobs, task);
	status = thread_pool_submit(&scheduler->threads);
	if (status >= 0)
		scheduler->producers++;
	if (status != 0)
		return with_hint(error_from_errno(err, "cannot start a thread"), err,
				 "run fewer jobs at a time");
	return 0;
}

/* Moves the jobs in `held` to the queue. Returns 1 to continue reading. */
static int dispatch_jobs(struct scheduler *scheduler, struct task_queue *held,
			 struct vitro_error *err)
{
	int status = 0;

	pthread_mutex_lock(&scheduler->lock);
	while (held->count > 0 && status == 0 && !scheduler->is_stopped) {
		status = submit_job(scheduler, task_queue_pop(held), err);
		if (status == 0)
			await_room(scheduler, &scheduler->jobs);
	}
	if (status == 0)
		status = !scheduler->is_stopped;
	pthread_mutex_unlock(&scheduler->lock);
	return status;
}

/* Takes ownership of `job`. Returns 1 to continue reading. */
static int accept_job(struct scheduler *scheduler, const struct job *job, uint64_t number,
		      struct task_queue *held, struct vitro_error *err)
{
	struct results_file *results = &scheduler->results;
	struct task *task = malloc(sizeof(*task));
	int is_done;

	if (!task) {
		scheduler->workflow->free_job(job->data);
		return error_no_memory(err);
	}
	*task = (struct task){ .data = job->data, .mark = { number, job->digest } };
	is_done = results_file_check(results, task->mark, err);
	if (is_done)
		task_free(scheduler, task);
	else
		task_queue_push(held, task);
	TRY(is_done);
	if (results->checked < results->done_count && held->count < MAX_HELD_BACK)
		return !cancel_has_fired(scheduler->cancel);
	return dispatch_jobs(scheduler, held, err);
}

void *scheduler_read_jobs(void *context)
{
	struct scheduler *scheduler = context;
	const struct workflow *workflow = scheduler->workflow;
	struct task_queue held = { .tasks = STAILQ_HEAD_INITIALIZER(held.tasks),
				   .has_room = PTHREAD_COND_INITIALIZER };
	struct vitro_error failure;
	uint64_t count = 0;
	int status;

	do {
		struct job job = { 0 };

		status = workflow->next(workflow->context, &job, &failure);
		if (status > 0)
			status = accept_job(scheduler, &job, ++count, &held, &failure);
		else if (status == 0)
			status = results_file_check_end(&scheduler->results, count, &failure);
	} while (status > 0);
	while (held.count > 0)
		task_free(scheduler, task_queue_pop(&held));

	pthread_mutex_lock(&scheduler->lock);
	if (status < 0 && !scheduler->is_stopped && !scheduler->failure.code)
		scheduler->failure = failure;
	end_producer(scheduler);
	pthread_mutex_unlock(&scheduler->lock);
	return NULL;
}
