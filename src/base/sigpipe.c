#include "base/sigpipe.h"

#include <signal.h>

static sigset_t only_sigpipe(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGPIPE);
	return set;
}

struct sigpipe_guard sigpipe_hold(void)
{
	struct sigpipe_guard guard = { 0 };
	sigset_t set = only_sigpipe();
	sigset_t before;

	pthread_sigmask(SIG_BLOCK, &set, &before);
	guard.was_blocked = sigismember(&before, SIGPIPE) == 1;
	if (guard.was_blocked && sigpending(&set) == 0)
		guard.was_pending = sigismember(&set, SIGPIPE) == 1;
	return guard;
}

void sigpipe_release(const struct sigpipe_guard *guard)
{
	const struct timespec now = { 0 };
	sigset_t set = only_sigpipe();
	int saved = errno;

	if (!guard->was_pending)
		TEMP_FAILURE_RETRY(sigtimedwait(&set, NULL, &now));
	if (!guard->was_blocked)
		pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	errno = saved;
}
