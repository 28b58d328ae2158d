#include "image/parallel.h"

#include "base/thread.h"

/*
 * Enough threads to saturate a network link and a few cores, and few enough to bound the
 * decompressors' memory.
 */
#define MAX_THREADS 4

struct task_pool {
	parallel_task *task;
	void *context;
	size_t count;
	struct progress_tracker *tracker;
	atomic_size_t next;
	int code; /* only the thread that cancelled the job writes this and `failure` */
	struct vitro_error failure;
};

static void *worker_main(void *argument)
{
	struct task_pool *pool = argument;

	for (size_t index; !pool->tracker->cancelled && (index = pool->next++) < pool->count;) {
		struct vitro_error err = { 0 };
		int code = pool->task(pool->context, index, &err);

		if (code < 0 && !atomic_exchange(&pool->tracker->cancelled, true)) {
			pool->code = code;
			pool->failure = err;
		}
	}
	return NULL;
}

static void join_with_progress(pthread_t thread, struct progress_tracker *tracker)
{
	struct timespec until;

	do {
		progress_tracker_add(tracker, 0, NULL);
		clock_gettime(CLOCK_REALTIME, &until);
		until = clock_span((uint64_t)until.tv_sec * SECOND + (uint64_t)until.tv_nsec +
				   PROGRESS_INTERVAL);
	} while (pthread_timedjoin_np(thread, NULL, &until) == ETIMEDOUT);
}

int parallel_run(parallel_task *task, void *context, size_t count, struct progress_tracker *tracker,
		 struct vitro_error *err)
{
	struct task_pool pool = {
		.task = task, .context = context, .count = count, .tracker = tracker
	};
	pthread_t threads[MAX_THREADS];
	size_t started = 0;

	while (started < count && started < MAX_THREADS &&
	       thread_start(&threads[started], worker_main, &pool) == 0)
		started++;
	if (started == 0 && count > 0)
		return error_from_errno(err, "cannot start a thread");
	for (size_t i = 0; i < started; i++)
		join_with_progress(threads[i], tracker);
	if (pool.code == 0)
		return progress_tracker_add(tracker, 0, err);
	error_copy(err, &pool.failure);
	return pool.code;
}
