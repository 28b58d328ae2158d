/* A command that is under way: pollable streams, signals and terminals. */
#include "harness.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

static void exchange_lines(struct fixture *f)
{
	int in, out;

	spawn_script(f, "cat; echo err >&2; exit 3");
	in = vitro_process_take_stream(f->process, VITRO_STDIN);
	out = vitro_process_take_stream(f->process, VITRO_STDOUT);
	assert_int_equal(vitro_process_take_stream(f->process, VITRO_STDOUT), -1);
	assert_int_equal(fcntl(in, F_GETFD), FD_CLOEXEC);
	assert_int_equal(fcntl(out, F_GETFL) & O_NONBLOCK, 0);

	assert_false(is_readable(out));
	assert_int_equal(write(in, "ping", 4), 4);
	expect_text(out, "ping");
	assert_false(is_readable(vitro_process_end_fd(f->process)));

	close(in);
	wait_until_readable(vitro_process_end_fd(f->process));
	wait_for_process(f);
	assert_int_equal(vitro_result_exit_code(f->result), 3);
	assert_string_equal(vitro_result_output(f->result, VITRO_STDERR, NULL), "err\n");
	wait_until_readable(out);
	assert_int_equal(read(out, &(char){ 0 }, 1), 0);
	close(out);
}

static void streams_of_a_fresh_sandbox_can_be_polled(void **state)
{
	exchange_lines(*state);
}

static void streams_in_a_started_sandbox_can_be_polled(void **state)
{
	start_sandbox(*state);
	exchange_lines(*state);
}

static void deadline_holds_while_the_caller_only_polls(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_command_set_timeout(f->command, 100, f->err));
	spawn_script(f, "sleep 300");
	wait_until_readable(vitro_process_end_fd(f->process));
	wait_for_process(f);
	assert_int_equal(vitro_result_outcome(f->result), VITRO_TIMEOUT);
}

static void signal_reaches_the_program(void **state)
{
	struct fixture *f = *state;
	int out;

	spawn_script(f, "trap 'exit 7' USR1; echo ready; while :; do sleep 1; done");
	out = vitro_process_take_stream(f->process, VITRO_STDOUT);
	expect_text(out, "ready\n");
	assert_int_equal(vitro_process_signal(f->process, SIGUSR1), 0);
	wait_for_process(f);
	assert_int_equal(vitro_result_exit_code(f->result), 7);
	close(out);
}

static void terminal_has_the_given_size_and_can_be_resized(void **state)
{
	struct fixture *f = *state;
	int in, out;

	vitro_command_set_terminal(f->command, 31, 97);
	spawn_script(f, "trap 'stty size; exit' WINCH; stty size; while :; do sleep .05; done");
	in = vitro_process_take_stream(f->process, VITRO_STDIN);
	out = vitro_process_take_stream(f->process, VITRO_STDOUT);
	expect_text(out, "31 97\r\n");
	assert_int_equal(vitro_process_resize(f->process, 50, 132), 0);
	expect_text(out, "50 132\r\n");
	wait_for_process(f);
	close(in);
	close(out);
}

static void freeing_a_process_kills_its_whole_tree(void **state)
{
	struct fixture *f = *state;
	int out;

	start_sandbox(f);
	spawn_script(f, "setsid sleep 300 & echo $! >pid; echo ready; wait");
	out = vitro_process_take_stream(f->process, VITRO_STDOUT);
	expect_text(out, "ready\n");
	vitro_process_free(f->process);
	f->process = NULL;
	close(out);
	exec_script(f, "read pid <pid || exit; while [ -e /proc/$pid ]; do sleep .05; done");
	assert_int_equal(vitro_result_status(f->result), 0);
}

static void free_host_port_is_picked_and_reported(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_spec_add_port(f->spec, 0, 80, f->err));
	spawn_script(f, "sleep 300");
	assert_int_not_equal(vitro_process_host_port(f->process, 80), 0);
	assert_int_equal(vitro_process_host_port(f->process, 81), 0);
}

static void stdin_is_the_null_device_unless_it_can_be_taken(void **state)
{
	struct fixture *f = *state;

	run_script(f, "readlink /proc/self/fd/0");
	assert_string_equal(stdout_of(f), "/dev/null\n");
	assert_ok(f, vitro_command_set_input(f->command, "", 0, f->err));
	spawn_script(f, "readlink /proc/self/fd/0");
	wait_for_process(f);
	assert_string_equal(stdout_of(f), "/dev/null\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(streams_of_a_fresh_sandbox_can_be_polled),
		TEST(streams_in_a_started_sandbox_can_be_polled),
		TEST(deadline_holds_while_the_caller_only_polls),
		TEST(signal_reaches_the_program),
		TEST(terminal_has_the_given_size_and_can_be_resized),
		TEST(freeing_a_process_kills_its_whole_tree),
		TEST(free_host_port_is_picked_and_reported),
		TEST(stdin_is_the_null_device_unless_it_can_be_taken),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
