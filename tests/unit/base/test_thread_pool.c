#include "base/thread_pool.h"

#include <semaphore.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "support/temp_dir.h"

/* Each call announces itself, and returns when the test allows it to. */
struct calls {
	struct thread_pool pool;
	sem_t started;
	sem_t may_return;
	atomic_uint returned;
};

static void work(void *context)
{
	struct calls *calls = context;

	sem_post(&calls->started);
	sem_wait(&calls->may_return);
	calls->returned++;
}

static void calls_init(struct calls *calls, size_t max_threads)
{
	calls->returned = 0;
	sem_init(&calls->started, 0, 0);
	sem_init(&calls->may_return, 0, 0);
	thread_pool_init(&calls->pool, max_threads, work, calls);
}

static void allow_returns(struct calls *calls, unsigned count)
{
	while (count-- > 0)
		sem_post(&calls->may_return);
}

/* No address space has room for such a stack. */
static int submit_without_new_threads(struct thread_pool *pool)
{
	pthread_attr_t usual, huge;
	int status;

	assert_int_equal(pthread_getattr_default_np(&usual), 0);
	assert_int_equal(pthread_attr_init(&huge), 0);
	assert_int_equal(pthread_attr_setstacksize(&huge, SIZE_MAX / 4 + 1), 0);
	assert_int_equal(pthread_setattr_default_np(&huge), 0);
	status = thread_pool_submit(pool);
	assert_int_equal(pthread_setattr_default_np(&usual), 0);
	pthread_attr_destroy(&huge);
	pthread_attr_destroy(&usual);
	return status;
}

static void calls_run_together_up_to_the_bound(void **state)
{
	struct calls calls;

	(void)state;
	calls_init(&calls, 3);
	for (int i = 0; i < 10; i++)
		assert_int_equal(thread_pool_submit(&calls.pool), 0);
	for (int i = 0; i < 3; i++)
		assert_int_equal(sem_wait(&calls.started), 0);
	assert_false(thread_pool_wait(&calls.pool, clock_after_ms(50)));
	assert_int_equal(sem_trywait(&calls.started), -1);
	allow_returns(&calls, 10);
	assert_true(thread_pool_wait(&calls.pool, NEVER));
	assert_int_equal(calls.returned, 10);
	thread_pool_release(&calls.pool);
}

static void an_idle_thread_is_reused(void **state)
{
	struct calls calls;

	(void)state;
	calls_init(&calls, 8);
	allow_returns(&calls, 5);
	for (int i = 0; i < 5; i++) {
		assert_int_equal(thread_pool_submit(&calls.pool), 0);
		assert_true(thread_pool_wait(&calls.pool, NEVER));
	}
	assert_int_equal(calls.pool.thread_count, 1);
	thread_pool_release(&calls.pool);
}

static void release_runs_the_calls_that_are_waiting(void **state)
{
	struct calls calls;

	(void)state;
	calls_init(&calls, 2);
	for (int i = 0; i < 1000; i++)
		assert_int_equal(thread_pool_submit(&calls.pool), 0);
	allow_returns(&calls, 1000);
	thread_pool_release(&calls.pool);
	assert_int_equal(calls.returned, 1000);
}

static void a_call_is_refused_only_if_there_is_no_thread_at_all(void **state)
{
	struct calls calls;

	(void)state;
	calls_init(&calls, 4);
	assert_int_equal(submit_without_new_threads(&calls.pool), -1);
	assert_int_equal(thread_pool_submit(&calls.pool), 0);
	assert_int_equal(submit_without_new_threads(&calls.pool), 1);
	allow_returns(&calls, 3);
	thread_pool_release(&calls.pool);
	assert_int_equal(calls.returned, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_run_together_up_to_the_bound),
		cmocka_unit_test(an_idle_thread_is_reused),
		cmocka_unit_test(release_runs_the_calls_that_are_waiting),
		cmocka_unit_test(a_call_is_refused_only_if_there_is_no_thread_at_all),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
