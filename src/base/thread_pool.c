#include "base/thread_pool.h"

#include "base/buffer.h"
#include "base/clock.h"
#include "base/thread.h"

void thread_pool_init(struct thread_pool *pool, size_t max_threads, void (*work)(void *context),
		      void *context)
{
	*pool = (struct thread_pool){
		.work = work,
		.context = context,
		.max_threads = max_threads,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.has_work = PTHREAD_COND_INITIALIZER,
		.is_idle = PTHREAD_COND_INITIALIZER,
	};
}

static size_t open_calls(const struct thread_pool *pool)
{
	return pool->waiting + pool->running;
}

static void *thread_main(void *context)
{
	struct thread_pool *pool = context;

	pthread_mutex_lock(&pool->lock);
	while (pool->waiting > 0 || !pool->is_closing) {
		if (pool->waiting == 0) {
			pthread_cond_wait(&pool->has_work, &pool->lock);
			continue;
		}
		pool->waiting--;
		pool->running++;
		pthread_mutex_unlock(&pool->lock);
		pool->work(pool->context);
		pthread_mutex_lock(&pool->lock);
		pool->running--;
		if (open_calls(pool) == 0)
			pthread_cond_broadcast(&pool->is_idle);
	}
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

static int add_thread(struct thread_pool *pool)
{
	pthread_t *thread = ARRAY_ADD(pool->threads, pool->thread_count);

	if (!thread)
		return -1;
	if (thread_start(thread, thread_main, pool) < 0) {
		pool->thread_count--;
		return -1;
	}
	return 0;
}

int thread_pool_submit(struct thread_pool *pool)
{
	int status = 0;

	pthread_mutex_lock(&pool->lock);
	if (open_calls(pool) >= pool->thread_count && pool->thread_count < pool->max_threads &&
	    add_thread(pool) < 0)
		status = pool->thread_count > 0 ? 1 : -1;
	if (status >= 0) {
		pool->waiting++;
		pthread_cond_signal(&pool->has_work);
	}
	pthread_mutex_unlock(&pool->lock);
	return status;
}

bool thread_pool_wait(struct thread_pool *pool, uint64_t deadline)
{
	bool is_idle;

	pthread_mutex_lock(&pool->lock);
	while (open_calls(pool) > 0 && clock_now() < deadline)
		thread_wait(&pool->is_idle, &pool->lock, deadline);
	is_idle = open_calls(pool) == 0;
	pthread_mutex_unlock(&pool->lock);
	return is_idle;
}

void thread_pool_release(struct thread_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->is_closing = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	while (pool->thread_count > 0)
		pthread_join(pool->threads[--pool->thread_count], NULL);
	free(take_pointer(&pool->threads));
}
