/* The state that the scheduler's threads share. */
#pragma once

#include <sys/queue.h>

#include "base/thread_pool.h"
#include "workflow/scheduler/results_file.h"
#include "workflow/scheduler/schedule.h"
#include "workflow/scheduler/scheduler.h"

/* Carries a job from the reader thread to a worker, and then its record to the calling thread. */
struct task {
	void *data;
	struct job_mark mark;
	json_t *record;
	char *line;
	STAILQ_ENTRY(task) next;
};

struct task_queue {
	STAILQ_HEAD(, task) tasks;
	size_t count;
	pthread_cond_t has_room;
};

/* A thread, while it runs one job. */
struct worker {
	struct scheduler *scheduler;
	LIST_ENTRY(worker) link;
	uint64_t began_at; /* start of its current attempt, or 0 between attempts */
};

struct scheduler {
	struct vitro_schedule schedule;
	const struct workflow *workflow;
	const struct vitro_cancel *callers_cancel;
	struct vitro_cancel *cancel;
	struct results_file results;
	struct vitro_pool **pools;
	size_t pool_count;
	int wake_fd; /* an eventfd that wakes the calling thread */
	struct thread_pool threads;

	pthread_mutex_t lock; /* protects all members below */
	struct task_queue jobs;
	struct task_queue records;
	pthread_cond_t
		has_freed_capacity; /* a job has ended, so a full engine may have capacity again */
	LIST_HEAD(, worker) workers;
	size_t producers; /* of records: the reader, and each job that is queued or running */
	size_t stalled_jobs;
	uint64_t last_end; /* when a job last ended */
	bool is_stopped;
	struct vitro_error failure; /* the first failure; its code is 0 if there is none */
};

/* Returns NULL if the queue is empty. */
struct task *task_queue_pop(struct task_queue *queue);
void task_free(const struct scheduler *scheduler, struct task *task);

/* The main function of the thread that reads jobs. `context` is the scheduler. */
void *scheduler_read_jobs(void *context);
/* The work of `threads`, submitted once for each job. `context` is the scheduler. */
void scheduler_run_next_job(void *context);
/* Cancels all work in progress. `failure` may be NULL. The lock must not be held. */
void scheduler_stop(struct scheduler *scheduler, const struct vitro_error *failure);
/*
 * Runs a job, with retries as its errors require, and stores its record in the task. Returns false
 * if the run was stopped instead. The lock must not be held.
 */
bool worker_run_job(struct worker *worker, struct task *task);
