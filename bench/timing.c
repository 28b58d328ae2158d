#include "timing.h"

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WARM_UP_ROUNDS = 10, MAX_ROUNDS = 100000 };

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

void spawn_and_wait(const void *argv)
{
	char *const *words = argv;
	pid_t child;
	int status;
	int failure = posix_spawn(&child, words[0], NULL, NULL, words, environ);

	if (failure)
		errx(1, "cannot start %s: %s", words[0], strerror(failure));
	if (waitpid(child, &status, 0) < 0)
		err(1, "cannot wait for %s", words[0]);
	if (WIFSIGNALED(status))
		errx(1, "%s got signal %d", words[0], WTERMSIG(status));
	if (WEXITSTATUS(status))
		errx(1, "%s exited with %d", words[0], WEXITSTATUS(status));
}

/*
 * The kernel tears namespaces down after their last process has gone, at the cost of whatever runs
 * next. Going forwards and backwards by turns keeps that from always falling on one contender.
 */
static void time_round(const struct contender *contenders, size_t count, long round,
		       long long *elapsed)
{
	for (size_t turn = 0; turn < count; turn++) {
		size_t who = round % 2 && turn ? count - turn : turn;
		long long start = now_ns();

		contenders[who].run(contenders[who].context);
		elapsed[who] = now_ns() - start;
	}
}

void take_turns(const struct contender *contenders, size_t count, const char *rounds_text)
{
	char *end;
	long rounds = strtol(rounds_text, &end, 10);
	long long *elapsed = calloc(count, sizeof(*elapsed));
	FILE *figures = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");

	if (*end || rounds < 1 || rounds > MAX_ROUNDS)
		errx(2, "the number of rounds must be from 1 to %d", MAX_ROUNDS);
	if (!elapsed)
		err(1, "cannot hold the samples");
	/* What the contenders print must not mix with the figures. */
	if (!figures || !freopen("/dev/null", "w", stdout))
		err(1, "cannot set stdout aside");

	for (long round = rounds > WARM_UP_ROUNDS ? -WARM_UP_ROUNDS : -1; round < rounds; round++) {
		time_round(contenders, count, round, elapsed);
		for (size_t who = 0; round >= 0 && who < count; who++)
			fprintf(figures, "%lld%c", elapsed[who], who + 1 < count ? ' ' : '\n');
	}
	fclose(figures);
	free(elapsed);
}
