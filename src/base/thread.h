/* The library's own threads. */
#pragma once

#include <pthread.h>
#include <stdint.h>

/* It gets none of the caller's signals. */
int thread_start(pthread_t *thread, void *(*body)(void *), void *context);
/* Waits on `condition`, at most until the deadline, which may be NEVER. */
void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);
