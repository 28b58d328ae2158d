/* Persistent sandboxes, and handles that are tied to one run of a sandbox. */
#include "harness.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void assert_stale(struct fixture *f, const struct vitro_sandbox *handle)
{
	struct vitro_result *result = NULL;
	char *json = NULL;

	set_script(f, "true");
	assert_int_equal(vitro_sandbox_exec(handle, f->command, &result, f->err),
			 VITRO_E_STALE_IDENTITY);
	assert_int_equal(vitro_sandbox_top(handle, &json, f->err), VITRO_E_STALE_IDENTITY);
	assert_int_equal(vitro_sandbox_copy_out(handle, "/etc/passwd", "copy", f->err),
			 VITRO_E_STALE_IDENTITY);
	assert_int_equal(vitro_sandbox_stop(handle, 0, f->err), VITRO_E_STALE_IDENTITY);
	assert_int_equal(vitro_sandbox_remove(handle, f->err), VITRO_E_STALE_IDENTITY);
}

static void sandbox_outlives_its_handle_and_opens_by_name(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_spec_set_name(f->spec, "box", f->err));
	start_sandbox(f);
	exec_script(f, "echo kept >file");
	vitro_sandbox_free(f->sandbox);
	f->sandbox = NULL;

	assert_ok(f, vitro_sandbox_open("box", &f->sandbox, f->err));
	assert_string_equal(vitro_sandbox_name(f->sandbox), "box");
	assert_int_equal(strspn(vitro_sandbox_id(f->sandbox), "0123456789abcdef"), 64);
	exec_script(f, "cat file");
	assert_string_equal(stdout_of(f), "kept\n");
}

static void handle_is_stale_after_a_restart(void **state)
{
	struct fixture *f = *state;
	struct vitro_sandbox *old;

	start_sandbox(f);
	exec_script(f, "echo kept >file");
	old = f->sandbox;
	assert_ok(f, vitro_sandbox_restart(old, 0, &f->sandbox, f->err));
	assert_string_equal(vitro_sandbox_id(f->sandbox), vitro_sandbox_id(old));
	assert_stale(f, old);
	vitro_sandbox_free(old);
	exec_script(f, "cat file");
	assert_string_equal(stdout_of(f), "kept\n");
}

static void handle_is_stale_once_another_sandbox_has_its_name(void **state)
{
	struct fixture *f = *state;
	struct vitro_sandbox *old;

	assert_ok(f, vitro_spec_set_name(f->spec, "box", f->err));
	start_sandbox(f);
	old = f->sandbox;
	assert_ok(f, vitro_sandbox_remove(old, f->err));
	start_sandbox(f);
	assert_stale(f, old);
	vitro_sandbox_free(old);
	exec_script(f, "echo alive");
	assert_string_equal(stdout_of(f), "alive\n");
}

static void each_mistake_has_its_own_code(void **state)
{
	struct fixture *f = *state;
	struct vitro_sandbox *other = NULL;

	assert_ok(f, vitro_spec_set_name(f->spec, "box", f->err));
	start_sandbox(f);
	assert_int_equal(vitro_sandbox_open("nobody", &other, f->err), VITRO_E_NO_SUCH_SANDBOX);
	assert_int_equal(vitro_sandbox_start(f->spec, NULL, &other, f->err), VITRO_E_NAME_TAKEN);
	assert_int_equal(vitro_sandbox_copy_in(f->sandbox, "absent", "/tmp", f->err),
			 VITRO_E_NO_SUCH_PATH);
	assert_int_equal(vitro_sandbox_copy_out(f->sandbox, "/absent", "copy", f->err),
			 VITRO_E_NO_SUCH_PATH);
	assert_ok(f, vitro_sandbox_stop(f->sandbox, 0, f->err));
	set_script(f, "true");
	assert_int_equal(vitro_sandbox_exec(f->sandbox, f->command, &f->result, f->err),
			 VITRO_E_NOT_RUNNING);
}

static void port_that_never_opens_fails_the_start(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_spec_add_wait_port(f->spec, 8123, 200, f->err));
	set_script(f, "sleep 300");
	assert_true(vitro_sandbox_start(f->spec, f->command, &f->sandbox, f->err) < 0);
	assert_contains(vitro_error_message(f->err), "8123");
}

static void packed_tree_unpacks_elsewhere_and_shows_in_the_diff(void **state)
{
	struct fixture *f = *state;
	int archive = open("tree.tar", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	char *json = NULL;

	start_sandbox(f);
	exec_script(f, "mkdir tree; echo packed >tree/file");
	assert_ok(f, vitro_sandbox_pack(f->sandbox, "tree", archive, f->err));
	assert_int_equal(lseek(archive, 0, SEEK_SET), 0);
	assert_ok(f, vitro_sandbox_unpack(f->sandbox, archive, "/tmp", f->err));
	assert_int_equal(close(archive), 0);
	exec_script(f, "cat /tmp/tree/file");
	assert_string_equal(stdout_of(f), "packed\n");
	assert_ok(f, vitro_sandbox_diff(f->sandbox, &json, f->err));
	assert_contains(json, "\"/tmp/tree/file\"");
	free(json);
}

static void following_the_log_can_be_cancelled(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();
	int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);

	set_script(f, "sleep 300");
	assert_ok(f, vitro_sandbox_start(f->spec, f->command, &f->sandbox, f->err));
	vitro_cancel_fire(cancel);
	assert_ok(f, vitro_sandbox_logs(f->sandbox, sink, sink, true, cancel, f->err));
	close(sink);
	vitro_cancel_free(cancel);
}

static void tied_sandbox_goes_with_its_handle(void **state)
{
	struct fixture *f = *state;
	struct vitro_sandbox *other = NULL;
	char *json = NULL;

	vitro_spec_set_tied(f->spec, true);
	start_sandbox(f);
	assert_int_equal(vitro_sandbox_open(vitro_sandbox_id(f->sandbox), &other, f->err),
			 VITRO_E_NO_SUCH_SANDBOX);
	assert_int_equal(vitro_sandbox_restart(f->sandbox, 0, NULL, f->err), VITRO_E_REFUSED);
	assert_int_equal(vitro_sandbox_remove(f->sandbox, f->err), VITRO_E_REFUSED);
	exec_script(f, "echo alive");
	assert_string_equal(stdout_of(f), "alive\n");
	vitro_sandbox_free(f->sandbox);
	f->sandbox = NULL;
	assert_ok(f, vitro_sandbox_prune("native", &json, f->err));
	assert_contains(json, "\"leftovers\":0");
	free(json);
}

static void rollback_gives_a_fresh_handle(void **state)
{
	struct fixture *f = *state;
	struct vitro_sandbox *old;

	start_sandbox(f);
	assert_ok(f, vitro_sandbox_snapshot(f->sandbox, NULL, NULL, f->err));
	exec_script(f, "touch file");
	old = f->sandbox;
	assert_ok(f, vitro_sandbox_rollback(old, NULL, &f->sandbox, f->err));
	assert_stale(f, old);
	vitro_sandbox_free(old);
	exec_script(f, "ls; echo end");
	assert_string_equal(stdout_of(f), "end\n");
}

static void fork_of_a_tied_sandbox_is_tied_and_outlives_it(void **state)
{
	struct fixture *f = *state;
	struct vitro_sandbox *fork = NULL;
	char *json = NULL;

	vitro_spec_set_tied(f->spec, true);
	start_sandbox(f);
	exec_script(f, "echo saved >file");
	assert_ok(f, vitro_sandbox_snapshot(f->sandbox, "one", NULL, f->err));
	exec_script(f, "echo later >file");
	assert_int_equal(vitro_sandbox_rollback(f->sandbox, NULL, NULL, f->err), VITRO_E_REFUSED);
	assert_ok(f, vitro_sandbox_fork(f->sandbox, "one", NULL, 1, &fork, f->err));
	vitro_sandbox_free(f->sandbox);
	f->sandbox = fork;
	exec_script(f, "cat file");
	assert_string_equal(stdout_of(f), "saved\n");
	assert_ok(f, vitro_sandbox_list("native", &json, f->err));
	assert_string_equal(json, "[]");
	free(json);
	vitro_sandbox_free(f->sandbox);
	f->sandbox = NULL;
}

static void file_goes_to_and_from_memory_while_stopped(void **state)
{
	struct fixture *f = *state;
	char *bytes = NULL;
	size_t size = 0;

	start_sandbox(f);
	assert_ok(f, vitro_sandbox_stop(f->sandbox, 0, f->err));
	assert_ok(f, vitro_sandbox_write_file(f->sandbox, "new/file", "a\0b", 3, f->err));
	assert_int_equal(vitro_sandbox_read_file(f->sandbox, "new/file", 2, &bytes, &size, f->err),
			 VITRO_E_TOO_LARGE);
	assert_ok(f, vitro_sandbox_read_file(f->sandbox, "new/file", 3, &bytes, &size, f->err));
	assert_int_equal(size, 3);
	assert_memory_equal(bytes, "a\0b", 4);
	free(bytes);
}

static void other_defaults_give_way_to_a_limit_that_was_set(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_spec_set_memory(f->spec, 64 << 20, f->err));
	assert_ok(f, vitro_spec_set_default_limit(f->spec, VITRO_MEMORY, 128 << 20, f->err));
	assert_ok(f, vitro_spec_set_default_limit(f->spec, VITRO_CPUS, 0.5, f->err));
	run_script(f, "true");
	assert_true(vitro_result_limit_value(f->result, VITRO_MEMORY) == 64 << 20);
	assert_true(vitro_result_limit_value(f->result, VITRO_CPUS) == 0.5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(sandbox_outlives_its_handle_and_opens_by_name),
		TEST(handle_is_stale_after_a_restart),
		TEST(handle_is_stale_once_another_sandbox_has_its_name),
		TEST(each_mistake_has_its_own_code),
		TEST(port_that_never_opens_fails_the_start),
		TEST(packed_tree_unpacks_elsewhere_and_shows_in_the_diff),
		TEST(following_the_log_can_be_cancelled),
		TEST(tied_sandbox_goes_with_its_handle),
		TEST(rollback_gives_a_fresh_handle),
		TEST(fork_of_a_tied_sandbox_is_tied_and_outlives_it),
		TEST(file_goes_to_and_from_memory_while_stopped),
		TEST(other_defaults_give_way_to_a_limit_that_was_set),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
