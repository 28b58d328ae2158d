/* Many threads at once, and the cancel token. cmocka can assert only in the main thread. */
#include "harness.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define THREADS 8
#define ROUNDS 5

/* Runs the fixture's command, in its sandbox if it has one, in a thread of its own. */
struct job {
	const struct fixture *f;
	pthread_t thread;
	int number;
	int code;
	int right_answers;
	struct vitro_result *result;
};

static int carry_out(const struct fixture *f, const struct vitro_command *command,
		     struct vitro_result **result)
{
	if (f->sandbox)
		return vitro_sandbox_exec(f->sandbox, command, result, NULL);
	return vitro_run(f->spec, command, result, NULL);
}

/* `cat` ends only if no other thread's sandbox has inherited this one's pipe. */
static bool echoes(const struct fixture *f, const char *text)
{
	const char *argv[] = { "cat", NULL };
	struct vitro_command *command = vitro_command_new();
	struct vitro_result *result = NULL;
	bool right = command && vitro_command_set_argv(command, argv, NULL) == 0 &&
		     vitro_command_set_input(command, text, strlen(text), NULL) == 0 &&
		     carry_out(f, command, &result) == 0 && vitro_result_status(result) == 0 &&
		     strcmp(vitro_result_output(result, VITRO_STDOUT, NULL), text) == 0;

	vitro_result_free(result);
	vitro_command_free(command);
	return right;
}

static void *echo_rounds(void *argument)
{
	struct job *job = argument;

	for (int round = 0; round < ROUNDS; round++) {
		char text[64];

		snprintf(text, sizeof(text), "thread %d, round %d", job->number, round);
		job->right_answers += echoes(job->f, text);
	}
	return NULL;
}

static void *run_once(void *argument)
{
	struct job *job = argument;

	job->code = carry_out(job->f, job->f->command, &job->result);
	return NULL;
}

static void start_jobs(const struct fixture *f, struct job jobs[THREADS], void *(*work)(void *))
{
	for (int i = 0; i < THREADS; i++) {
		jobs[i] = (struct job){ .f = f, .number = i };
		assert_int_equal(pthread_create(&jobs[i].thread, NULL, work, &jobs[i]), 0);
	}
}

static void join_jobs(const struct job jobs[THREADS])
{
	for (int i = 0; i < THREADS; i++)
		pthread_join(jobs[i].thread, NULL);
}

static void threads_share_a_spec(void **state)
{
	struct job jobs[THREADS];

	start_jobs(*state, jobs, echo_rounds);
	join_jobs(jobs);
	for (int i = 0; i < THREADS; i++)
		assert_int_equal(jobs[i].right_answers, ROUNDS);
}

static void threads_share_a_sandbox(void **state)
{
	start_sandbox(*state);
	threads_share_a_spec(state);
}

static void one_token_cancels_the_commands_of_every_thread(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();
	struct job jobs[THREADS];
	int output[2];

	assert_int_equal(pipe2(output, O_CLOEXEC), 0);
	assert_ok(f, vitro_command_set_stream(f->command, VITRO_STDOUT, output[1], f->err));
	vitro_command_set_cancel(f->command, cancel);
	set_script(f, "trap '' TERM; printf .; sleep 300");
	start_jobs(f, jobs, run_once);
	for (int i = 0; i < THREADS; i++)
		expect_text(output[0], ".");
	vitro_cancel_fire(cancel);
	join_jobs(jobs);
	for (int i = 0; i < THREADS; i++) {
		assert_int_equal(jobs[i].code, 0);
		assert_int_equal(vitro_result_outcome(jobs[i].result), VITRO_CANCELLED);
		assert_int_equal(vitro_result_status(jobs[i].result), 128 + SIGKILL);
		assert_string_equal(vitro_result_output(jobs[i].result, VITRO_STDOUT, NULL), ".");
		vitro_result_free(jobs[i].result);
	}
	close(output[0]);
	close(output[1]);
	vitro_command_set_cancel(f->command, NULL);
	vitro_cancel_free(cancel);
}

static void cancelling_spares_the_sandbox(void **state)
{
	struct fixture *f = *state;

	start_sandbox(f);
	one_token_cancels_the_commands_of_every_thread(state);
	assert_true(echoes(f, "alive"));
}

static void token_fired_earlier_cancels_a_later_command(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();

	vitro_cancel_fire(cancel);
	vitro_command_set_cancel(f->command, cancel);
	for (int i = 0; i < 2; i++) {
		run_script(f, "sleep 300");
		assert_int_equal(vitro_result_outcome(f->result), VITRO_CANCELLED);
	}
	vitro_command_set_cancel(f->command, NULL);
	vitro_cancel_free(cancel);
}

static void *spawn_only(void *argument)
{
	struct fixture *f = argument;

	vitro_spawn(f->spec, f->command, &f->process, f->err);
	return NULL;
}

static void process_outlives_the_thread_that_spawned_it(void **state)
{
	struct fixture *f = *state;
	pthread_t thread;

	set_script(f, "sleep 0.3; echo alive");
	assert_int_equal(pthread_create(&thread, NULL, spawn_only, f), 0);
	pthread_join(thread, NULL);
	assert_non_null(f->process);
	wait_for_process(f);
	assert_string_equal(stdout_of(f), "alive\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(threads_share_a_spec),
		TEST(threads_share_a_sandbox),
		TEST(one_token_cancels_the_commands_of_every_thread),
		TEST(cancelling_spares_the_sandbox),
		TEST(token_fired_earlier_cancels_a_later_command),
		TEST(process_outlives_the_thread_that_spawned_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
