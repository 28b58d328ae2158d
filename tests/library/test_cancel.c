/* Cancelling a start and a copy. test_registry.c cancels a pull. */
#include "harness.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MANY_FILES 3000

/* Fires a token from another thread, as soon as a path exists. */
struct trigger {
	struct vitro_cancel *cancel;
	const char *path;
	pthread_t thread;
};

static void *fire_when_path_exists(void *argument)
{
	const struct trigger *trigger = argument;

	for (int waited_ms = 0; waited_ms < 60000 && access(trigger->path, F_OK) < 0; waited_ms++)
		usleep(1000);
	vitro_cancel_fire(trigger->cancel);
	return NULL;
}

static void trigger_start(struct trigger *trigger, const char *path)
{
	*trigger = (struct trigger){ .cancel = vitro_cancel_new(), .path = path };
	assert_non_null(trigger->cancel);
	assert_int_equal(pthread_create(&trigger->thread, NULL, fire_when_path_exists, trigger), 0);
}

static void trigger_finish(struct trigger *trigger)
{
	pthread_join(trigger->thread, NULL);
	vitro_cancel_free(trigger->cancel);
}

static void make_file(const char *path)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);

	assert_true(fd >= 0);
	close(fd);
}

/* Lets the test see what the sandbox writes to /shared. */
static void mount_shared_directory(struct fixture *f)
{
	assert_int_equal(mkdir("shared", 0755), 0);
	assert_int_equal(chmod("shared", 0777), 0);
	assert_ok(f, vitro_spec_add_mount(f->spec, "shared", "/shared", true, f->err));
}

static void fired_token_stops_every_kind_of_start(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();
	struct vitro_pool *pool;

	vitro_spec_set_cancel(f->spec, cancel);
	run_script(f, "true");
	vitro_cancel_fire(cancel);
	assert_int_equal(vitro_sandbox_start(f->spec, NULL, &f->sandbox, f->err),
			 VITRO_E_CANCELLED);
	assert_false(vitro_error_is_retryable(f->err));
	assert_int_equal(vitro_spawn(f->spec, f->command, &f->process, f->err), VITRO_E_CANCELLED);
	assert_ok(f, vitro_pool_new(f->spec, f->command, 1, &pool, f->err));
	assert_int_equal(vitro_pool_run(pool, f->command, &f->result, f->err), VITRO_E_CANCELLED);
	vitro_pool_free(pool);
	assert_no_sandbox_is_left();
	vitro_cancel_free(cancel);
}

static void start_that_waits_for_a_port_is_cancelled(void **state)
{
	struct fixture *f = *state;
	struct trigger trigger;

	mount_shared_directory(f);
	assert_ok(f, vitro_spec_set_name(f->spec, "server", f->err));
	assert_ok(f, vitro_spec_add_wait_port(f->spec, 8000, 0, f->err));
	set_script(f, ": >/shared/running; sleep 600");
	trigger_start(&trigger, "shared/running");
	vitro_spec_set_cancel(f->spec, trigger.cancel);
	assert_int_equal(vitro_sandbox_start(f->spec, f->command, &f->sandbox, f->err),
			 VITRO_E_CANCELLED);
	trigger_finish(&trigger);
	assert_no_sandbox_is_left();
}

static void token_of_a_spec_spares_a_started_sandbox(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();

	vitro_spec_set_cancel(f->spec, cancel);
	start_sandbox(f);
	vitro_cancel_fire(cancel);
	assert_ok(f, vitro_sandbox_write_file(f->sandbox, "note", "alive", 5, f->err));
	exec_script(f, "cat note");
	assert_string_equal(stdout_of(f), "alive");
	vitro_cancel_free(cancel);
}

static void copies_finish_if_the_token_does_not_fire(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();

	start_sandbox(f);
	exec_script(f, "mkdir tree && echo text >tree/file");
	assert_ok(f, vitro_sandbox_copy_out_cancellable(f->sandbox, "tree", "out", cancel, f->err));
	assert_ok(f, vitro_sandbox_copy_in_cancellable(f->sandbox, "out", "back", cancel, f->err));
	exec_script(f, "cat back/file");
	assert_string_equal(stdout_of(f), "text\n");
	vitro_cancel_free(cancel);
}

static void cancelled_copy_out_removes_only_what_it_created(void **state)
{
	struct fixture *f = *state;
	struct trigger trigger;
	char script[128];

	start_sandbox(f);
	snprintf(script, sizeof(script), "mkdir -p tree/new && cd tree/new && seq %d | xargs touch",
		 MANY_FILES);
	exec_script(f, script);
	assert_int_equal(mkdir("tree", 0755), 0);
	make_file("tree/old");
	trigger_start(&trigger, "tree/new");
	assert_int_equal(
		vitro_sandbox_copy_out_cancellable(f->sandbox, "tree", ".", trigger.cancel, f->err),
		VITRO_E_CANCELLED);
	trigger_finish(&trigger);
	assert_int_equal(count_entries("tree"), 1);
	assert_int_equal(access("tree/old", F_OK), 0);
}

static void cancelled_copy_in_removes_only_what_it_created(void **state)
{
	static const char block[16384] = { 1 };
	struct fixture *f = *state;
	struct trigger trigger;

	mount_shared_directory(f);
	make_file("shared/old");
	assert_int_equal(mkdir("new", 0755), 0);
	/* The files must not all fit in the pipe, or the copy is over before it can be seen. */
	for (int i = 0; i < MANY_FILES; i++) {
		char path[32];
		FILE *file;

		snprintf(path, sizeof(path), "new/%d", i);
		assert_non_null(file = fopen(path, "we"));
		assert_int_equal(fwrite(block, sizeof(block), 1, file), 1);
		fclose(file);
	}
	start_sandbox(f);
	trigger_start(&trigger, "shared/new");
	assert_int_equal(vitro_sandbox_copy_in_cancellable(f->sandbox, "new", "/shared",
							   trigger.cancel, f->err),
			 VITRO_E_CANCELLED);
	trigger_finish(&trigger);
	exec_script(f, "ls -A /shared");
	assert_string_equal(stdout_of(f), "old\n");
}

static void *fire_soon(void *cancel)
{
	usleep(200000);
	vitro_cancel_fire(cancel);
	return NULL;
}

static void copy_from_a_fifo_without_a_writer_is_cancelled(void **state)
{
	struct fixture *f = *state;
	struct vitro_cancel *cancel = vitro_cancel_new();
	pthread_t thread;

	start_sandbox(f);
	assert_int_equal(mkfifo("fifo", 0600), 0);
	assert_int_equal(pthread_create(&thread, NULL, fire_soon, cancel), 0);
	assert_int_equal(vitro_sandbox_copy_in_cancellable(f->sandbox, "fifo", ".", cancel, f->err),
			 VITRO_E_CANCELLED);
	pthread_join(thread, NULL);
	exec_script(f, "ls -A");
	assert_string_equal(stdout_of(f), "");
	vitro_cancel_free(cancel);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(fired_token_stops_every_kind_of_start),
		TEST(start_that_waits_for_a_port_is_cancelled),
		TEST(token_of_a_spec_spares_a_started_sandbox),
		TEST(copies_finish_if_the_token_does_not_fire),
		TEST(cancelled_copy_out_removes_only_what_it_created),
		TEST(cancelled_copy_in_removes_only_what_it_created),
		TEST(copy_from_a_fifo_without_a_writer_is_cancelled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
