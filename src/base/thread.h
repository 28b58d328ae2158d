/* Helpers for the threads that the library creates. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/*
 * Starts a thread in the current call scope. All signals are blocked in it, so that it receives
 * none of the caller's.
 */
int thread_start(pthread_t *thread, void *(*body)(void *), void *context);
/* Waits on `condition`, at most until the deadline, which may be NEVER. */
void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);
