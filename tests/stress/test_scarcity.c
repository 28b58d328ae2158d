/*
 * Usage: test_scarcity [--all] [PATTERN [FIRST [LAST]]]
 *
 * Runs each errand with its Nth allocation failing, and with at most N descriptors. It takes a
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
#include "errands.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#define SAMPLE 3
#else
#define __lsan_do_recoverable_leak_check() 0
#define SAMPLE 12
#endif

#define ENOUGH_DESCRIPTORS 32
#define PATIENCE_S 300
#define MOST_TRIES 3

struct hardship {
	const char *name;
	/* The highest N that makes a difference to the errand that has just been run. */
	long (*reach)(void);
	void (*begin)(long n);
	void (*end)(void);
};

struct trial {
	char name[32];
	const struct hardship *hardship;
	const struct errand *errand;
};

static struct {
	bool takes_all;
	long first, last;
} choice = { .first = 1, .last = INT32_MAX };

static struct rlimit usual_limit;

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
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)n + 2, usual_limit.rlim_max });
}

static void restore_descriptors(void)
{
	setrlimit(RLIMIT_NOFILE, &usual_limit);
}

static void restore_memory(void)
{
	allocator_relent();
}

static const struct hardship hardships[] = {
	{ "memory", allocator_relent, allocator_fail, restore_memory },
	{ "descriptors", enough_descriptors, limit_descriptors, restore_descriptors },
};

/* A caller who is told that a sandbox is missing, or that an input is bad, will act on it. */
static bool is_about_hardship(const struct vitro_error *err)
{
	const enum vitro_code code = vitro_error_code(err);

	return code == VITRO_E_IO || code == VITRO_E_TRANSPORT ||
	       code == VITRO_E_ENGINE_UNAVAILABLE;
}

/* Returns what went wrong, or NULL. */
static const char *go_out(const struct trial *trial, long n, const char *usual, unsigned number)
{
	const int descriptors = count_descriptors();
	struct outing *o = outing_new(number);
	AUTO_FREE char *answer = NULL;
	const char *wrong = NULL;
	int status;

	trial->hardship->begin(n);
	status = trial->errand->run(o);
	trial->hardship->end();
	answer = outing_steady_answer(o);
	if (!outing_release(o))
		wrong = "what it made cannot be removed";
	else if (status == 0 && !is_same_answer(answer, usual))
		wrong = "the answer is wrong";
	/* A batch goes on after a job that fails. */
	else if (status != 0 && strncmp(answer, usual, strlen(answer)) != 0 && !o->schedule)
		wrong = is_same_answer(answer, usual) ? NULL : "the start of the answer is wrong";
	else if (status != 0 &&
		 (status != vitro_error_code(o->err) || !*vitro_error_message(o->err)))
		wrong = "the error is not described";
	else if (status != 0 && !is_about_hardship(o->err))
		wrong = "the error blames something else";
	else if (count_descriptors() != descriptors)
		wrong = "a descriptor is lost";
	else if (waitpid(-1, NULL, WNOHANG) >= 0)
		wrong = "a child is left";
	if (wrong && status != 0)
		fprintf(stderr, "  error %d: %s\n", status, vitro_error_message(o->err));
	outing_free(o);
	return wrong;
}

/* The C library keeps some blocks for later, so only what grows each time is a leak. */
static const char *endure(const struct trial *trial, long n, const char *usual, unsigned number)
{
	for (unsigned i = 0; i < MOST_TRIES; i++) {
		const long balance = allocator_balance();
		const char *wrong = go_out(trial, n, usual, number + i);

		if (wrong ||
		    (allocator_balance() <= balance && !__lsan_do_recoverable_leak_check()))
			return wrong;
	}
	return "memory is lost";
}

/* In a process of its own, so that a crash is one failure among others. */
static bool survives(const struct trial *trial, long n, const char *usual)
{
	static unsigned number;
	const char *wrong;
	int status;
	pid_t child;

	number += MOST_TRIES;
	fflush(NULL);
	child = fork();
	if (child == 0) {
		for (int caught = 1; caught < SIGRTMIN; caught++)
			signal(caught, SIG_DFL);
		alarm(PATIENCE_S);
		wrong = endure(trial, n, usual, number);
		if (wrong)
			fprintf(stderr, "%s %ld: %s\n", trial->name, n, wrong);
		_exit(wrong != NULL);
	}
	assert_int_equal(waitpid(child, &status, 0), child);
	if (WIFSIGNALED(status))
		fprintf(stderr, "%s %ld: %s\n", trial->name, n, strsignal(WTERMSIG(status)));
	if ((wrong = site_leftover()))
		fprintf(stderr, "%s %ld: %s is left\n", trial->name, n, wrong);
	return status == 0 && !wrong;
}

static void fails_cleanly_or_answers_rightly(void **state)
{
	const struct trial *trial = *state;
	unsigned short seed[3] = { 1, 2, 3 };
	long reach, stride, failures = 0;
	char *usual;

	/* The first run also loads libraries, and fills their caches. */
	free(usual_answer(trial->errand));
	allocator_fail(0);
	usual = usual_answer(trial->errand);
	reach = trial->hardship->reach();
	assert_non_null(usual);
	stride = choice.takes_all ? 1 : reach / SAMPLE + 1;
	for (long n = choice.first; n <= reach && n <= choice.last; n += stride)
		failures += !survives(trial, n + nrand48(seed) % stride, usual);
	if (choice.takes_all)
		print_message("%s: N goes up to %ld\n", trial->name, reach);
	free(usual);
	assert_int_equal(failures, 0);
}

int main(int argc, char **argv)
{
	static struct trial trials[ARRAY_SIZE(hardships) * ERRAND_COUNT];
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
	getrlimit(RLIMIT_NOFILE, &usual_limit);
	for (size_t i = 0; i < ARRAY_SIZE(trials); i++) {
		struct trial *trial = &trials[i];

		trial->hardship = &hardships[i / ERRAND_COUNT];
		trial->errand = &errands[i % ERRAND_COUNT];
		snprintf(trial->name, sizeof(trial->name), "%s/%s", trial->hardship->name,
			 trial->errand->name);
		tests[i] = (struct CMUnitTest){ trial->name, fails_cleanly_or_answers_rightly,
						.initial_state = trial };
	}
	return cmocka_run_group_tests(tests, site_set_up, site_tear_down);
}
