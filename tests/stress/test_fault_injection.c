/*
 * Usage: test_fault_injection [--all] [PATTERN [FIRST [LAST]]]
 *
 * Runs each scenario with its Nth allocation failing, and with at most N descriptors. It takes a
 * fixed sample of N, or all of them. PATTERN chooses tests, such as "memory/audit".
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "allocator.h"
#include "base/cleanup.h"
#include "scenarios.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define SAMPLE 3
#else
#define __lsan_do_recoverable_leak_check() 0
#define SAMPLE 12
#endif

#define ENOUGH_DESCRIPTORS 32
#define TIMEOUT_S 300
#define MAX_TRIES 3

struct fault {
	const char *name;
	/* The highest N that makes a difference to the scenario that has just been run. */
	long (*max_n)(void);
	void (*begin)(long n);
	void (*end)(void);
};

struct trial {
	char name[32];
	const struct fault *fault;
	const struct scenario *scenario;
};

static struct {
	bool takes_all;
	long first, last;
} choice = { .first = 1, .last = INT32_MAX };

static struct rlimit original_limit;

static int count_descriptors(void)
{
	int count = 0;

	for (int fd = 0; fd < 256; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

static long enough_descriptors(void)
{
	return ENOUGH_DESCRIPTORS;
}

static void limit_descriptors(long n)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)n + 2, original_limit.rlim_max });
}

static void restore_descriptors(void)
{
	setrlimit(RLIMIT_NOFILE, &original_limit);
}

static void restore_memory(void)
{
	allocator_stop_failing();
}

static const struct fault faults[] = {
	{ "memory", allocator_stop_failing, allocator_fail, restore_memory },
	{ "descriptors", enough_descriptors, limit_descriptors, restore_descriptors },
};

/* A caller who is told that a sandbox is missing, or that an input is bad, will act on it. */
static bool blames_the_fault(const struct vitro_error *err)
{
	const enum vitro_code code = vitro_error_code(err);

	return code == VITRO_E_IO || code == VITRO_E_TRANSPORT ||
	       code == VITRO_E_ENGINE_UNAVAILABLE;
}

/* Returns what went wrong, or NULL. */
static const char *run_with_fault(const struct trial *trial, long n, const char *expected,
				  unsigned number)
{
	const int descriptors = count_descriptors();
	struct scenario_run *r = scenario_run_new(number);
	AUTO_FREE char *output = NULL;
	const char *wrong = NULL;
	int status;

	trial->fault->begin(n);
	status = trial->scenario->run(r);
	trial->fault->end();
	output = scenario_run_normalized_output(r);
	if (!scenario_run_release(r))
		wrong = "what it made cannot be removed";
	else if (status == 0 && !is_same_output(output, expected))
		wrong = "the output is wrong";
	/* A batch goes on after a job that fails. */
	else if (status != 0 && strncmp(output, expected, strlen(output)) != 0 && !r->schedule)
		wrong = is_same_output(output, expected) ? NULL
							 : "the start of the output is wrong";
	else if (status != 0 &&
		 (status != vitro_error_code(r->err) || !*vitro_error_message(r->err)))
		wrong = "the error is not described";
	else if (status != 0 && !blames_the_fault(r->err))
		wrong = "the error blames something else";
	else if (count_descriptors() != descriptors)
		wrong = "a descriptor is lost";
	else if (waitpid(-1, NULL, WNOHANG) >= 0)
		wrong = "a child is left";
	if (wrong && status != 0)
		fprintf(stderr, "  error %d: %s\n", status, vitro_error_message(r->err));
	scenario_run_free(r);
	return wrong;
}

/* The C library keeps some blocks for later, so only what grows each time is a leak. */
static const char *run_and_check_leaks(const struct trial *trial, long n, const char *expected,
				       unsigned number)
{
	for (unsigned i = 0; i < MAX_TRIES; i++) {
		const long balance = allocator_balance();
		const char *wrong = run_with_fault(trial, n, expected, number + i);

		if (wrong ||
		    (allocator_balance() <= balance && !__lsan_do_recoverable_leak_check()))
			return wrong;
	}
	return "memory is lost";
}

/* In a process of its own, so that a crash is one failure among others. */
static bool survives(const struct trial *trial, long n, const char *expected)
{
	static unsigned number;
	const char *wrong;
	int status;
	pid_t child;

	number += MAX_TRIES;
	fflush(NULL);
	child = fork();
	if (child == 0) {
		for (int caught = 1; caught < SIGRTMIN; caught++)
			signal(caught, SIG_DFL);
		alarm(TIMEOUT_S);
		wrong = run_and_check_leaks(trial, n, expected, number);
		if (wrong)
			fprintf(stderr, "%s %ld: %s\n", trial->name, n, wrong);
		_exit(wrong != NULL);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	if (WIFSIGNALED(status))
		fprintf(stderr, "%s %ld: %s\n", trial->name, n, strsignal(WTERMSIG(status)));
	if ((wrong = fixture_leftover()))
		fprintf(stderr, "%s %ld: %s is left\n", trial->name, n, wrong);
	return status == 0 && !wrong;
}

static void fails_cleanly_or_gives_the_expected_output(void **state)
{
	const struct trial *trial = *state;
	unsigned short seed[3] = { 1, 2, 3 };
	long max_n, stride, failures = 0;
	char *expected;

	/* The first run also loads libraries, and fills their caches. */
	free(expected_output(trial->scenario));
	allocator_fail(0);
	expected = expected_output(trial->scenario);
	max_n = trial->fault->max_n();
	assert_non_null(expected);
	stride = choice.takes_all ? 1 : max_n / SAMPLE + 1;
	for (long n = choice.first; n <= max_n && n <= choice.last; n += stride)
		failures += !survives(trial, n + nrand48(seed) % stride, expected);
	if (choice.takes_all)
		print_message("%s: N goes up to %ld\n", trial->name, max_n);
	free(expected);
	assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
	static struct trial trials[ARRAY_SIZE(faults) * SCENARIO_COUNT];
	struct CMUnitTest tests[ARRAY_SIZE(trials)];

	choice.takes_all = argc > 1 && strcmp(argv[1], "--all") == 0;
	argc -= choice.takes_all;
	argv += choice.takes_all;
	if (argc > 1)
		cmocka_set_test_filter(argv[1]);
	if (argc > 2)
		choice.first = strtol(argv[2], NULL, 10);
	if (argc > 3)
		choice.last = strtol(argv[3], NULL, 10);
	getrlimit(RLIMIT_NOFILE, &original_limit);
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		struct trial *trial = &trials[i];

		trial->fault = &faults[i / SCENARIO_COUNT];
		trial->scenario = &scenarios[i % SCENARIO_COUNT];
		snprintf(trial->name, sizeof(trial->name), "%s/%s", trial->fault->name,
			 trial->scenario->name);
		tests[i] = (struct CMUnitTest){ trial->name,
						fails_cleanly_or_gives_the_expected_output,
						.initial_state = trial };
	}
	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
