#include "project/parallel_walk.h"

#include <sched.h>

#include "base/call_scope.h"
#include "base/clock.h"

/* More threads than this only wait for the file system's locks. */
#define MAX_THREADS 8
#define PROGRESS_INTERVAL_MS 100

static void fail(struct parallel_walk *walk, const struct vitro_error *failure)
{
	if (!atomic_exchange(&walk->has_failed, true))
		walk->failure = *failure;
}

static void visit_next(void *context)
{
	struct parallel_walk *walk = context;
	AUTO_TREE_PLACE struct tree_place directory = { 0 };
	struct vitro_error failure;

	pthread_mutex_lock(&walk->lock);
	directory = walk->waiting[--walk->waiting_count];
	pthread_mutex_unlock(&walk->lock);
	if (!walk->has_failed && walk->visit(walk, &directory, &failure) < 0)
		fail(walk, &failure);
}

int parallel_walk_add(struct parallel_walk *walk, struct tree_place *directory,
		      struct vitro_error *err)
{
	struct tree_place *slot;

	pthread_mutex_lock(&walk->lock);
	if ((slot = ARRAY_ADD(walk->waiting, walk->waiting_count))) {
		*slot = *directory;
		*directory = (struct tree_place){ 0 };
	}
	pthread_mutex_unlock(&walk->lock);
	if (!slot)
		return error_no_memory(err);
	if (thread_pool_submit(&walk->threads) < 0)
		return error_from_errno(err, "cannot start a thread");
	return 0;
}

int parallel_walk_check(const struct parallel_walk *walk, struct vitro_error *err)
{
	return walk->has_failed ? error_set(err, VITRO_E_CANCELLED, "the walk has failed") : 0;
}

int parallel_walk_note(struct parallel_walk *walk, struct strlist *list, const char *text,
		       struct vitro_error *err)
{
	int status;

	pthread_mutex_lock(&walk->lock);
	status = strlist_add(list, text);
	pthread_mutex_unlock(&walk->lock);
	return status < 0 ? error_no_memory(err) : 0;
}

static size_t thread_count(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0 || CPU_COUNT(&cpus) > MAX_THREADS)
		return MAX_THREADS;
	return (size_t)CPU_COUNT(&cpus);
}

int parallel_walk_run(struct parallel_walk *walk, struct tree_place *top, struct vitro_error *err)
{
	struct vitro_error failure;

	walk->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	thread_pool_init(&walk->threads, thread_count(), visit_next, walk);
	if (parallel_walk_add(walk, top, &failure) < 0)
		fail(walk, &failure);
	while (!thread_pool_wait(&walk->threads, clock_after_ms(PROGRESS_INTERVAL_MS)))
		if (project_progress(walk->request, walk->activity, walk->done, walk->total,
				     &failure) < 0)
			fail(walk, &failure);
	thread_pool_release(&walk->threads);
	while (walk->waiting_count > 0)
		tree_place_release(&walk->waiting[--walk->waiting_count]);
	free(take_pointer(&walk->waiting));
	return walk->has_failed ? error_copy(err, &walk->failure) : 0;
}
