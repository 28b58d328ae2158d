#include "base/thread.h"

#include <errno.h>
#include <signal.h>

#include "base/clock.h"

int thread_start(pthread_t *thread, void *(*body)(void *), void *context)
{
	sigset_t all, usual;
	int failure;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	failure = pthread_create(thread, NULL, body, context);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	errno = failure;
	return failure ? -1 : 0;
}

void thread_wait(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline)
{
	const struct timespec until = clock_span(deadline);

	if (deadline == NEVER)
		pthread_cond_wait(condition, lock);
	else
		pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until);
}
