/* Detached commands, and the expiry of a running sandbox. */
#include "harness.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* f->process follows it. Returns the pid. */
static int detach_script(struct fixture *f, const char *script, const char *name)
{
	int pid;

	set_script(f, script);
	assert_ok(f, vitro_sandbox_spawn_detached(f->sandbox, f->command, name, &pid, &f->process,
						  f->err));
	return pid;
}

static void stop_following(struct fixture *f)
{
	vitro_process_free(f->process);
	f->process = NULL;
}

static void follow(struct fixture *f, int pid, bool from_start)
{
	stop_following(f);
	assert_ok(f, vitro_sandbox_follow_detached(f->sandbox, pid, from_start, f->command,
						   &f->process, f->err));
}

static void write_line(struct fixture *f, int pid, const char *line)
{
	assert_ok(f, vitro_sandbox_write_detached(f->sandbox, pid, line, strlen(line), false, NULL,
						  f->err));
}

static void starter_gets_all_output_and_a_latecomer_is_told_of_the_loss(void **state)
{
	struct fixture *f = *state;
	size_t size;
	int pid;

	start_sandbox(f);
	assert_ok(f, vitro_command_set_max_output(f->command, 8 << 20, f->err));
	pid = detach_script(f, "head -c 4000000 /dev/zero", NULL);
	wait_for_process(f);
	vitro_result_output(f->result, VITRO_STDOUT, &size);
	assert_int_equal(size, 4000000);
	assert_false(vitro_result_output_truncated(f->result, VITRO_STDOUT));

	follow(f, pid, true);
	wait_for_process(f);
	vitro_result_output(f->result, VITRO_STDOUT, &size);
	assert_in_range(size, 1 << 20, 2 << 20);
	assert_int_equal(vitro_result_output_bytes(f->result, VITRO_STDOUT), 4000000);
	assert_true(vitro_result_output_truncated(f->result, VITRO_STDOUT));
}

static void command_survives_its_follower_and_keeps_its_name(void **state)
{
	struct fixture *f = *state;
	uint64_t offset = 1;
	int pid, other, out;
	char *bytes;
	size_t size;

	start_sandbox(f);
	pid = detach_script(f, "echo early; read word; echo $word", "server");
	out = vitro_process_take_stream(f->process, VITRO_STDOUT);
	expect_text(out, "early\n");
	close(out);
	follow(f, pid, false);
	assert_int_equal(vitro_sandbox_spawn_detached(f->sandbox, f->command, "server", &other,
						      NULL, f->err),
			 VITRO_E_NAME_TAKEN);
	write_line(f, pid, "late\n");
	wait_for_process(f);
	assert_string_equal(stdout_of(f), "late\n");

	assert_ok(f, vitro_sandbox_read_detached(f->sandbox, pid, VITRO_STDOUT, &offset, 7, &bytes,
						 &size, f->err));
	assert_string_equal(bytes, "arly\nla");
	free(bytes);
	assert_int_equal(vitro_sandbox_signal_detached(f->sandbox, pid, SIGTERM, f->err),
			 VITRO_E_NO_SUCH_COMMAND);
}

static void token_ends_a_wait_and_a_write_but_not_the_command(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();
	char *zeros = calloc(1, 1 << 20);
	int pid;

	start_sandbox(f);
	vitro_command_set_cancel(f->command, cancel);
	pid = detach_script(f, "exec sleep 1000", NULL);
	vitro_cancel_fire(cancel);
	assert_int_equal(vitro_process_wait(f->process, &f->result, f->err), VITRO_E_CANCELLED);
	assert_int_equal(vitro_sandbox_write_detached(f->sandbox, pid, zeros, 1 << 20, false,
						      cancel, f->err),
			 VITRO_E_CANCELLED);

	vitro_command_set_cancel(f->command, NULL);
	follow(f, pid, false);
	assert_ok(f, vitro_process_signal(f->process, SIGUSR1));
	wait_for_process(f);
	assert_int_equal(vitro_result_signal(f->result), SIGUSR1);
	vitro_cancel_free(cancel);
	free(zeros);
}

static void terminal_is_resized(void **state)
{
	struct fixture *f = *state;
	int pid;

	start_sandbox(f);
	vitro_command_set_terminal(f->command, 24, 80);
	pid = detach_script(f, "read line; stty size", NULL);
	assert_ok(f, vitro_sandbox_resize_detached(f->sandbox, pid, 50, 132, f->err));
	write_line(f, pid, "\n");
	wait_for_process(f);
	assert_contains(stdout_of(f), "50 132");
}

static void only_the_latest_commands_are_remembered(void **state)
{
	struct fixture *f = *state;
	int pids[70];

	start_sandbox(f);
	for (int i = 0; i < 70; i++) {
		stop_following(f);
		pids[i] = detach_script(f, "", NULL);
		wait_for_process(f);
	}
	follow(f, pids[6], true);
	stop_following(f);
	assert_int_equal(vitro_sandbox_follow_detached(f->sandbox, pids[5], true, f->command,
						       &f->process, f->err),
			 VITRO_E_NO_SUCH_COMMAND);
}

static void new_ttl_replaces_the_old_one(void **state)
{
	struct fixture *f = *state;
	char *json;

	assert_ok(f, vitro_spec_set_ttl(f->spec, 3600000, f->err));
	start_sandbox(f);
	assert_ok(f, vitro_sandbox_set_ttl(f->sandbox, 0, f->err));
	assert_ok(f, vitro_sandbox_inspect(f->sandbox, &json, f->err));
	assert_contains(json, "\"expires\":null");
	free(json);

	detach_script(f, "exec sleep 1000", NULL);
	assert_ok(f, vitro_sandbox_set_ttl(f->sandbox, 1, f->err));
	wait_for_process(f);
	assert_contains(vitro_result_message(f->result), "TTL");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(starter_gets_all_output_and_a_latecomer_is_told_of_the_loss),
		TEST(command_survives_its_follower_and_keeps_its_name),
		TEST(token_ends_a_wait_and_a_write_but_not_the_command),
		TEST(terminal_is_resized),
		TEST(only_the_latest_commands_are_remembered),
		TEST(new_ttl_replaces_the_old_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
