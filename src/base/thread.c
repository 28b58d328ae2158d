#include "base/thread.h"

#include <errno.h>
#include <signal.h>

#include "base/call_scope.h"
#include "base/clock.h"

struct thread_args {
	void *(*body)(void *);
	void *context;
	struct call_scope scope;
};

static void *run_in_scope(void *allocated)
{
	const struct thread_args args = *(struct thread_args *)allocated;
	ENTER_SCOPE(args.scope);

	free(allocated);
	return args.body(args.context);
}

int thread_start(pthread_t *thread, void *(*body)(void *), void *context)
{
	struct thread_args *args = malloc(sizeof(*args));
	sigset_t all, usual;
	int failure;

	if (!args)
		return -1;
	*args = (struct thread_args){ body, context, call_scope_current() };
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &usual);
	failure = pthread_create(thread, NULL, run_in_scope, args);
	pthread_sigmask(SIG_SETMASK, &usual, NULL);
	if (failure)
		free(args);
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
