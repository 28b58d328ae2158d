#include "frontend/mcp/exit_timer.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <time.h>
#include <unistd.h>

enum { EXIT_TIMEOUT_SECONDS = 5 };

static void *timer_thread(void *context)
{
	struct backstop *backstop = context;
	struct pollfd watched[] = { { .fd = STDIN_FILENO, .events = POLLRDHUP },
				    { .fd = backstop->signals, .events = POLLIN },
				    { .fd = backstop->armed, .events = POLLIN } };
	struct signalfd_siginfo info;
	struct timespec deadline;

	if (TEMP_FAILURE_RETRY(poll(watched, 3, -1)) < 0)
		return NULL;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += EXIT_TIMEOUT_SECONDS;
	if (TEMP_FAILURE_RETRY(sem_clockwait(&backstop->released, CLOCK_MONOTONIC, &deadline)) == 0)
		return NULL;
	if (read(backstop->signals, &info, sizeof(info)) == sizeof(info))
		_exit(128 + (int)info.ssi_signo);
	_exit(0);
}

int backstop_start(struct backstop *backstop, int signals)
{
	*backstop = (struct backstop){ .signals = signals, .armed = eventfd(0, EFD_CLOEXEC) };
	if (backstop->armed < 0)
		return -1;
	sem_init(&backstop->released, 0, 0);

	const int error = pthread_create(&backstop->thread, NULL, timer_thread, backstop);

	if (error == 0)
		return 0;
	close(backstop->armed);
	errno = error;
	return -1;
}

void backstop_arm(struct backstop *backstop)
{
	eventfd_write(backstop->armed, 1);
}

void backstop_release(struct backstop *backstop)
{
	sem_post(&backstop->released);
	pthread_join(backstop->thread, NULL);
	sem_destroy(&backstop->released);
	close(backstop->armed);
}
