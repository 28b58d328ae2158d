/* vitro_run(): a bounded capture with a deadline. */
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void result_holds_the_streams_the_status_and_the_limits(void **state)
{
	struct fixture *f = *state;
	size_t size = 0;
	char *json;

	assert_ok(f, vitro_spec_set_memory(f->spec, 64 << 20, f->err));
	assert_ok(f, vitro_command_set_input(f->command, "a\0b", 3, f->err));
	run_script(f, "cat; echo err >&2; exit 137");
	assert_int_equal(vitro_result_outcome(f->result), VITRO_EXITED);
	assert_int_equal(vitro_result_exit_code(f->result), 137);
	assert_int_equal(vitro_result_signal(f->result), 0);
	assert_string_equal(vitro_result_message(f->result), "");
	assert_memory_equal(vitro_result_output(f->result, VITRO_STDOUT, &size), "a\0b", 4);
	assert_int_equal(size, 3);
	assert_string_equal(vitro_result_output(f->result, VITRO_STDERR, NULL), "err\n");
	assert_true(vitro_result_usage(f->result, VITRO_WALL_NS) > 0);
	assert_int_equal((uint64_t)vitro_result_limit_value(f->result, VITRO_MEMORY), 64 << 20);
	assert_string_not_equal(vitro_result_limit_enforced_by(f->result, VITRO_MEMORY), "none");
	assert_int_equal(vitro_result_limit_reached(f->result, VITRO_MEMORY), 0);
	assert_null(vitro_result_copy_error(f->result));
	json = vitro_result_to_json(f->result);
	assert_contains(json, "\"vitro.result/1\"");
	free(json);
}

static void program_that_fails_is_a_result_and_not_an_error(void **state)
{
	struct fixture *f = *state;
	const char *argv[] = { "/nope", NULL };

	assert_ok(f, vitro_command_set_argv(f->command, argv, f->err));
	assert_ok(f, vitro_run(f->spec, f->command, &f->result, f->err));
	assert_int_equal(vitro_result_outcome(f->result), VITRO_NOT_FOUND);
	assert_int_equal(vitro_result_status(f->result), 127);
	assert_contains(vitro_result_message(f->result), "/nope");

	run_script(f, "kill -ABRT $$");
	assert_int_equal(vitro_result_outcome(f->result), VITRO_SIGNALED);
	assert_int_equal(vitro_result_exit_code(f->result), -1);
	assert_int_equal(vitro_result_status(f->result), 128 + SIGABRT);
}

static void command_without_a_program_is_an_error(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(vitro_run(f->spec, f->command, &f->result, f->err), VITRO_E_USAGE);
}

static void arguments_are_copied(void **state)
{
	struct fixture *f = *state;
	char text[] = "before";

	assert_ok(f, vitro_command_set_env(f->command, "WORD", text, f->err));
	assert_ok(f, vitro_command_set_input(f->command, text, strlen(text), f->err));
	memset(text, 'x', strlen(text));
	run_script(f, "echo $WORD; cat");
	assert_string_equal(stdout_of(f), "before\nbefore");
}

static void endless_output_is_bounded_and_ends_at_the_deadline(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_command_set_timeout(f->command, 1000, f->err));
	assert_ok(f, vitro_command_set_max_output(f->command, 100, f->err));
	run_script(f, "yes");
	assert_int_equal(vitro_result_outcome(f->result), VITRO_TIMEOUT);
	assert_int_equal(vitro_result_status(f->result), 124);
	assert_int_equal(strlen(stdout_of(f)), 100);
	assert_true(vitro_result_output_truncated(f->result, VITRO_STDOUT));
	assert_true(vitro_result_output_bytes(f->result, VITRO_STDOUT) > 100);
}

static void input_larger_than_any_pipe_does_not_deadlock(void **state)
{
	struct fixture *f = *state;
	const size_t size = 8 << 20;
	char *input = test_calloc(1, size);

	assert_ok(f, vitro_command_set_input(f->command, input, size, f->err));
	test_free(input);
	run_script(f, "cat");
	assert_int_equal(vitro_result_output_bytes(f->result, VITRO_STDOUT), size);
}

static void forwarded_stream_is_whole_and_its_descriptor_stays_the_callers(void **state)
{
	struct fixture *f = *state;
	int file = open("output", O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	assert_ok(f, vitro_command_set_stream(f->command, VITRO_STDOUT, file, f->err));
	assert_ok(f, vitro_command_set_max_output(f->command, 4, f->err));
	run_script(f, "printf 0123456789");
	assert_string_equal(stdout_of(f), "0189");
	assert_int_equal(lseek(file, 0, SEEK_SET), 0);
	expect_text(file, "0123456789");
	assert_int_equal(close(file), 0);
}

static void failed_copy_out_leaves_the_rest_of_the_result(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_command_add_copy_out(f->command, "/absent", "copy", f->err));
	run_script(f, "echo ran");
	assert_string_equal(stdout_of(f), "ran\n");
	assert_non_null(vitro_result_copy_error(f->result));
	assert_int_equal(vitro_error_code(vitro_result_copy_error(f->result)),
			 VITRO_E_NO_SUCH_PATH);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(result_holds_the_streams_the_status_and_the_limits),
		TEST(program_that_fails_is_a_result_and_not_an_error),
		TEST(command_without_a_program_is_an_error),
		TEST(arguments_are_copied),
		TEST(endless_output_is_bounded_and_ends_at_the_deadline),
		TEST(input_larger_than_any_pipe_does_not_deadlock),
		TEST(forwarded_stream_is_whole_and_its_descriptor_stays_the_callers),
		TEST(failed_copy_out_leaves_the_rest_of_the_result),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
