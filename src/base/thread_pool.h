/*
 * Calls one function on a bounded number of threads, once for each submission. The pool stores no
 * tasks: its owner keeps them, and so decides their order, their number and how to cancel them.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct thread_pool {
	void (*work)(void *context);
	void *context;
	size_t max_threads;

	pthread_mutex_t lock; /* protects all members below, and is not held during `work` */
	pthread_cond_t has_work;
	pthread_cond_t is_idle;
	size_t waiting; /* calls that have not started */
	size_t running;
	pthread_t *threads;
	size_t thread_count;
	bool is_closing;
};

/* Threads start only when there is work for them, and with all signals blocked. */
void thread_pool_init(struct thread_pool *pool, size_t max_threads, void (*work)(void *context),
		      void *context);
/*
 * Asks for one more call of `work`, and returns 0. If that needs a thread that cannot be started,
 * it sets errno and returns 1 if the call will wait for another thread, or -1 if there is no thread
 * and so will be no call.
 */
int thread_pool_submit(struct thread_pool *pool);
/* Returns whether every call has returned by the deadline, which may be NEVER. */
bool thread_pool_wait(struct thread_pool *pool, uint64_t deadline);
/* Waits for every call, and ends the threads. Nothing may be submitted once this has begun. */
void thread_pool_release(struct thread_pool *pool);
