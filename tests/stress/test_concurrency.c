/* Sixteen threads run scenarios at once, in one VITRO_HOME. `scripts/test --threads` adds TSan. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "scenarios.h"

#define THREADS 16
#define SCENARIOS_EACH 4

struct worker {
	pthread_t thread;
	unsigned number;
	char *outputs[SCENARIOS_EACH];
};

const char *__tsan_default_suppressions(void);

/* TSan cannot see the C library's own locks, such as those around its locales and time zone. */
const char *__tsan_default_suppressions(void)
{
	return "called_from_lib:libc.so.6\n";
}

static pthread_barrier_t barrier;
static struct {
	struct vitro_spec *spec;
	struct vitro_command *command;
	struct vitro_sandbox *sandbox;
	struct vitro_pool *pool;
} common;

static void all_at_once(struct worker workers[THREADS], void *(*work)(void *))
{
	pthread_barrier_init(&barrier, NULL, THREADS);
	for (unsigned i = 0; i < THREADS; i++) {
		workers[i] = (struct worker){ .number = i };
		assert_int_equal(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
	}
	for (unsigned i = 0; i < THREADS; i++)
		pthread_join(workers[i].thread, NULL);
	pthread_barrier_destroy(&barrier);
}

static unsigned scenario_of(const struct worker *worker, unsigned turn)
{
	return (worker->number / 2 + turn * 3) % SCENARIO_COUNT;
}

static void *run_scenarios(void *argument)
{
	struct worker *worker = argument;

	pthread_barrier_wait(&barrier);
	for (unsigned turn = 0; turn < SCENARIOS_EACH; turn++) {
		struct scenario_run *r = scenario_run_new(worker->number * SCENARIOS_EACH + turn);

		if (scenarios[scenario_of(worker, turn)].run(r) != 0)
			scenario_run_record(r, vitro_error_message(r->err));
		if (!scenario_run_release(r))
			scenario_run_record(r, "what it made cannot be removed");
		worker->outputs[turn] = scenario_run_normalized_output(r);
		scenario_run_free(r);
	}
	return NULL;
}

/* The expected outputs come last, so that the threads also race to load libraries. */
static void each_thread_gets_the_output_that_it_would_get_alone(void **state)
{
	struct worker workers[THREADS];
	char *expected[SCENARIO_COUNT];
	int wrong = 0;

	(void)state;
	all_at_once(workers, run_scenarios);
	for (unsigned i = 0; i < SCENARIO_COUNT; i++)
		assert_non_null(expected[i] = expected_output(&scenarios[i]));
	for (unsigned i = 0; i < THREADS; i++) {
		for (unsigned turn = 0; turn < SCENARIOS_EACH; turn++) {
			wrong += !is_same_output(workers[i].outputs[turn],
						 expected[scenario_of(&workers[i], turn)]);
			free(workers[i].outputs[turn]);
		}
	}
	for (unsigned i = 0; i < SCENARIO_COUNT; i++)
		free(expected[i]);
	assert_int_equal(wrong, 0);
	assert_null(fixture_leftover());
}

static void *use_common_objects(void *argument)
{
	struct worker *worker = argument;
	struct vitro_result *results[3] = { 0 };

	pthread_barrier_wait(&barrier);
	vitro_run(common.spec, common.command, &results[0], NULL);
	vitro_sandbox_exec(common.sandbox, common.command, &results[1], NULL);
	vitro_pool_run(common.pool, common.command, &results[2], NULL);
	for (int i = 0; i < 3; i++) {
		worker->outputs[i] = strdup(
			results[i] ? vitro_result_output(results[i], VITRO_STDOUT, NULL) : "");
		vitro_result_free(results[i]);
	}
	return NULL;
}

static void threads_share_a_spec_a_command_a_sandbox_and_a_pool(void **state)
{
	const char *argv[] = { "echo", "a secret", NULL };
	struct worker workers[THREADS];

	(void)state;
	assert_non_null(common.spec = vitro_spec_new());
	assert_non_null(common.command = vitro_command_new());
	assert_int_equal(vitro_command_set_argv(common.command, argv, NULL), 0);
	assert_int_equal(vitro_command_set_timeout(common.command, 0, NULL), 0);
	assert_int_equal(vitro_command_set_secret(common.command, "WORD", "secret", NULL), 0);
	assert_int_equal(vitro_sandbox_open(SHARED_SANDBOX, &common.sandbox, NULL), 0);
	assert_int_equal(vitro_pool_new(common.spec, common.command, 4, &common.pool, NULL), 0);
	all_at_once(workers, use_common_objects);
	vitro_pool_free(common.pool);
	vitro_sandbox_free(common.sandbox);
	vitro_command_free(common.command);
	vitro_spec_free(common.spec);
	for (unsigned i = 0; i < THREADS; i++) {
		for (int way = 0; way < 3; way++) {
			assert_string_equal(workers[i].outputs[way], "a ***\n");
			free(workers[i].outputs[way]);
		}
	}
	assert_null(fixture_leftover());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_thread_gets_the_output_that_it_would_get_alone),
		cmocka_unit_test(threads_share_a_spec_a_command_a_sandbox_and_a_pool),
	};

	return cmocka_run_group_tests(tests, fixture_set_up, fixture_tear_down);
}
