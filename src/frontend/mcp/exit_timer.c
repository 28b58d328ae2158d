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
	struct exit_timer *timer = context;
	struct pollfd watched[] = { { .fd = STDIN_FILENO, .events = POLLRDHUP },
				    { .fd = timer->signals, .events = POLLIN },
				    { .fd = timer->armed, .events = POLLIN } };
	struct signalfd_siginfo info;
	struct timespec deadline;

	if (TEMP_FAILURE_RETRY(poll(watched, 3, -1)) < 0)
		return NULL;
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	deadline.tv_sec += EXIT_TIMEOUT_SECONDS;
	if (TEMP_FAILURE_RETRY(sem_clockwait(&timer->released, CLOCK_MONOTONIC, &deadline)) == 0)
		return NULL;
	if (read(timer->signals, &info, sizeof(info)) == sizeof(info))
		_exit(128 + (int)info.ssi_signo);
	_exit(0);
}

int exit_timer_start(struct exit_timer *timer, int signals)
{
	*timer = (struct exit_timer){ .signals = signals, .armed = eventfd(0, EFD_CLOEXEC) };
	if (timer->armed < 0)
		return -1;
	sem_init(&timer->released, 0, 0);

	const int error = pthread_create(&timer->thread, NULL, timer_thread, timer);

	if (error == 0)
		return 0;
	close(timer->armed);
	errno = error;
	return -1;
}

void exit_timer_arm(struct exit_timer *timer)
{
	eventfd_write(timer->armed, 1);
}

void exit_timer_stop(struct exit_timer *timer)
{
	sem_post(&timer->released);
	pthread_join(timer->thread, NULL);
	sem_destroy(&timer->released);
	close(timer->armed);
}
