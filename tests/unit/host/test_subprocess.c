#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <signal.h>
#include <string.h>

#include "host/subprocess.h"

#define SHELL(script) ((const char *[]){ "sh", "-c", script, NULL })

static void streams_and_status_are_kept_apart(void **state)
{
	AUTO_SUBPROCESS_CALL struct subprocess_call call = {
		.argv = SHELL("cat; echo oops >&2; exit 3"), .input = "a\0b", .input_size = 3
	};

	(void)state;
	assert_int_equal(subprocess_run(&call, NULL), 3);
	assert_int_equal(call.output.size, 3);
	assert_memory_equal(call.output.data, "a\0b", 3);
	assert_string_equal(call.errors.data, "oops");
}

static void a_missing_program_is_no_such_path(void **state)
{
	AUTO_SUBPROCESS_CALL struct subprocess_call call = { .argv = (const char *[]){ "no such",
										       NULL } };

	(void)state;
	assert_int_equal(subprocess_run(&call, NULL), VITRO_E_NO_SUCH_PATH);
}

static void time_and_output_are_bounded(void **state)
{
	AUTO_SUBPROCESS_CALL struct subprocess_call slow = { .argv = SHELL("exec sleep 60"),
							     .timeout_ms = 50 };
	AUTO_SUBPROCESS_CALL struct subprocess_call loud = { .argv = SHELL("exec yes") };
	AUTO_SUBPROCESS_CALL struct subprocess_call verbose = {
		.argv = SHELL("seq 100000 >&2"),
	};

	(void)state;
	assert_int_equal(subprocess_run(&slow, NULL), VITRO_E_TRANSPORT);
	assert_int_equal(subprocess_run(&loud, NULL), VITRO_E_TOO_LARGE);
	assert_int_equal(subprocess_run(&verbose, NULL), 0);
	assert_in_range(verbose.errors.size, 1000, 4096);
	assert_non_null(strstr(verbose.errors.data, "\n100000"));
}

static void the_callers_signals_and_descriptors_stay_behind(void **state)
{
	AUTO_SUBPROCESS_CALL struct subprocess_call call = {
		.argv = SHELL("[ -e /dev/fd/99 ] || kill -PIPE $$")
	};
	AUTO_CLOSE int leaky = dup2(STDERR_FILENO, 99);

	(void)state;
	assert_int_equal(leaky, 99);
	signal(SIGPIPE, SIG_IGN);
	assert_int_equal(subprocess_run(&call, NULL), 128 + SIGPIPE);
	signal(SIGPIPE, SIG_DFL);
}

static void ignoring_children_never_turns_failure_into_success(void **state)
{
	AUTO_SUBPROCESS_CALL struct subprocess_call call = { .argv = SHELL("exit 7") };
	int status;

	(void)state;
	signal(SIGCHLD, SIG_IGN);
	status = subprocess_run(&call, NULL);
	signal(SIGCHLD, SIG_DFL);
	if (status != VITRO_E_TRANSPORT)
		assert_int_equal(status, 7);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(streams_and_status_are_kept_apart),
		cmocka_unit_test(a_missing_program_is_no_such_path),
		cmocka_unit_test(time_and_output_are_bounded),
		cmocka_unit_test(the_callers_signals_and_descriptors_stay_behind),
		cmocka_unit_test(ignoring_children_never_turns_failure_into_success),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
