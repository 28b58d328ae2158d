/* What the scheduler's threads share. */
#pragma once

#include <sys/queue.h>

#include "workflow/scheduler/results_file.h"
#include "workflow/scheduler/schedule.h"
#include "workflow/scheduler/scheduler.h"

/* A job on its way from the reader to a worker, and then its record on the way to the caller. */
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

struct worker {
	struct scheduler *scheduler;
	pthread_t thread;
	uint64_t began_at; /* of its attempt at a job, or 0 between attempts */
};

struct scheduler {
	struct vitro_schedule schedule;
	const struct workflow *workflow;
	const struct vitro_cancel *callers_cancel;
	struct vitro_cancel *cancel;
	struct ledger ledger;
	struct vitro_pool **pools;
	size_t pool_count;
	int news; /* an eventfd, for the caller's thread */

	pthread_mutex_t lock; /* of all that follows */
	struct task_queue jobs;
	struct task_queue records;
	pthread_cond_t has_job;
	pthread_cond_t has_freed_room; /* a job has ended, and so a busy engine may have room */
	struct worker *workers;
	size_t worker_count;
	size_t idle_workers;
	size_t live_threads;
	size_t stalled_jobs;
	uint64_t last_end; /* of a job */
	bool has_read_all;
	bool is_stopped;
	struct vitro_error failure; /* the first; its code is 0 if there is none */
};

/* NULL if it is empty. */
struct task *task_queue_pop(struct task_queue *queue);
void task_free(const struct scheduler *scheduler, struct task *task);

/* The body of the thread that reads jobs. Its context is the scheduler. */
void *crew_lead(void *context);
/* Ends all that is under way. `failure` may be NULL. The lock must not be held. */
void scheduler_stop(struct scheduler *scheduler, const struct vitro_error *failure);
/*
 * Runs a job as often as its errors call for. Gives the task its record, or stops the run; then
 * it returns false. The lock must not be held.
 */
bool worker_perform(struct worker *worker, struct task *task);
