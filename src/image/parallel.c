#include "image/parallel.h"

#include "base/thread_pool.h"

/*
 * Enough threads to saturate a network link and a few cores, and few enough to bound the
 * decompressors' memory.
 */
#define MAX_THREADS 4

struct task_list {
	parallel_task *task;
	void *context;
	struct progress_tracker *tracker;
	atomic_size_t next;
	int code; /* only the thread that cancelled the job writes this and `failure` */
	struct vitro_error failure;
};

static void run_next(void *context)
{
	struct task_list *list = context;
	struct vitro_error err = { 0 };
	int code;

	if (list->tracker->cancelled)
		return;
	code = list->task(list->context, list->next++, &err);
	if (code < 0 && !atomic_exchange(&list->tracker->cancelled, true)) {
		list->code = code;
		list->failure = err;
	}
}

int parallel_run(parallel_task *task, void *context, size_t count, struct progress_tracker *tracker,
		 struct vitro_error *err)
{
	struct task_list list = { .task = task, .context = context, .tracker = tracker };
	AUTO(thread_pool_release) struct thread_pool pool;

	thread_pool_init(&pool, MAX_THREADS, run_next, &list);
	for (size_t i = 0; i < count; i++)
		if (thread_pool_submit(&pool) < 0)
			return error_from_errno(err, "cannot start a thread");
	do
		progress_tracker_add(tracker, 0, NULL);
	while (!thread_pool_wait(&pool, clock_now() + PROGRESS_INTERVAL));
	if (list.code == 0)
		return progress_tracker_add(tracker, 0, err);
	error_copy(err, &list.failure);
	return list.code;
}
