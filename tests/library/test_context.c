/* Several homes in one process. The default home is "state", which nothing here may create. */
#include "harness.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Replaces the fixture's spec with one of the new context. */
static struct vitro_context *use_context(struct fixture *f, const char *home)
{
	struct vitro_context *context = NULL;

	assert_ok(f, vitro_context_new(home, &context, f->err));
	vitro_spec_free(f->spec);
	assert_non_null(f->spec = vitro_context_new_spec(context));
	return context;
}

static void finish_with_context(struct fixture *f, struct vitro_context *context)
{
	vitro_sandbox_free(f->sandbox);
	vitro_spec_free(f->spec);
	f->sandbox = NULL;
	f->spec = NULL;
	vitro_context_free(context);
	assert_int_equal(access("state", F_OK), -1);
}

static void expect_report(char *json, const char *part)
{
	assert_contains(json, part);
	free(json);
}

static void home_is_made_absolute(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = NULL;

	assert_int_equal(vitro_context_new("", &context, f->err), VITRO_E_USAGE);
	context = use_context(f, "own");
	assert_int_equal(vitro_context_home(context)[0], '/');
	assert_int_equal(mkdir("elsewhere", 0700), 0);
	assert_int_equal(chdir("elsewhere"), 0);
	run_script(f, "true");
	assert_int_equal(chdir(".."), 0);
	assert_int_equal(count_entries("elsewhere"), 0);
	assert_int_equal(access("own/run", F_OK), 0);
	finish_with_context(f, context);
}

static void copy_of_a_spec_keeps_its_context(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");
	struct vitro_spec *copy = vitro_spec_copy(f->spec);

	vitro_spec_free(f->spec);
	assert_non_null(f->spec = copy);
	run_script(f, "true");
	finish_with_context(f, context);
}

static void spec_from_json_has_the_context(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");

	vitro_spec_free(f->spec);
	f->spec = NULL;
	assert_ok(f,
		  vitro_context_spec_from_json(context, "{\"memory\": \"64m\"}", &f->spec, f->err));
	run_script(f, "true");
	assert_true(vitro_result_limit_value(f->result, VITRO_MEMORY) == 64 << 20);
	finish_with_context(f, context);
}

static void handle_stays_in_its_home(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");
	struct vitro_sandbox *restarted;
	char *json;

	assert_ok(f, vitro_spec_set_name(f->spec, "kept", f->err));
	start_sandbox(f);
	vitro_sandbox_free(f->sandbox);
	assert_ok(f, vitro_context_open_sandbox(context, "kept", &f->sandbox, f->err));
	assert_ok(f, vitro_sandbox_write_file(f->sandbox, "note", "text", 4, f->err));
	assert_ok(f, vitro_sandbox_logs(f->sandbox, -1, -1, false, NULL, f->err));
	assert_ok(f, vitro_sandbox_stats(f->sandbox, &json, f->err));
	expect_report(json, "kept");
	assert_ok(f, vitro_sandbox_restart(f->sandbox, 0, &restarted, f->err));
	vitro_sandbox_free(f->sandbox);
	f->sandbox = restarted;
	exec_script(f, "cat note");
	assert_string_equal(stdout_of(f), "text");
	assert_ok(f, vitro_sandbox_stop(f->sandbox, 0, f->err));
	assert_ok(f, vitro_sandbox_copy_out(f->sandbox, "note", ".", f->err));
	assert_ok(f, vitro_sandbox_diff(f->sandbox, &json, f->err));
	expect_report(json, "note");
	assert_ok(f, vitro_sandbox_inspect(f->sandbox, &json, f->err));
	expect_report(json, "stopped");
	assert_ok(f, vitro_context_list_sandboxes(context, "native", &json, f->err));
	expect_report(json, "kept");
	assert_ok(f, vitro_context_prune_sandboxes(context, "native", &json, f->err));
	expect_report(json, "kept");
	assert_int_equal(
		vitro_context_attach_sandbox(context, "native", "kept", &restarted, f->err),
		VITRO_E_USAGE);
	finish_with_context(f, context);
}

static void own_home_is_not_given_to_a_sandbox(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");

	assert_ok(f, vitro_spec_add_copy(f->spec, ".", NULL, f->err));
	run_script(f, "ls -A");
	assert_string_equal(stdout_of(f), "");
	assert_int_equal(vitro_spec_add_mount(f->spec, "own", "/own", false, f->err),
			 VITRO_E_REFUSED);
	finish_with_context(f, context);
}

/* Imports an image that has one empty directory. */
static void import_image(struct fixture *f, const struct vitro_context *context,
			 vitro_progress *progress, void *progress_context)
{
	const int tar = open("root.tar", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	start_sandbox(f);
	exec_script(f, "mkdir empty");
	assert_ok(f, vitro_sandbox_pack(f->sandbox, "empty", tar, f->err));
	close(tar);
	assert_ok(f, vitro_sandbox_remove(f->sandbox, f->err));
	assert_ok(f, vitro_context_import_image(context, "native", "root.tar", "tiny", progress,
						progress_context, f->err));
}

static void images_are_kept_in_the_home(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");
	const int archive = memfd_create("archive", MFD_CLOEXEC);
	char *json;

	import_image(f, context, NULL, NULL);
	assert_ok(f, vitro_context_list_images(context, "native", &json, f->err));
	expect_report(json, "tiny");
	assert_ok(f, vitro_context_export_image(context, "native", "tiny", archive, f->err));
	assert_true(lseek(archive, 0, SEEK_END) > 0);
	close(archive);
	assert_ok(f, vitro_context_remove_image(context, "native", "tiny", f->err));
	assert_ok(f, vitro_context_prune_images(context, "native", &json, f->err));
	free(json);
	assert_int_equal(vitro_context_pull_image(context, "native", "", NULL, NULL, f->err),
			 VITRO_E_USAGE);
	finish_with_context(f, context);
}

static bool list_default_home(void *unused, const char *activity, uint64_t done, uint64_t total)
{
	char *json = NULL;

	(void)unused, (void)activity, (void)done, (void)total;
	vitro_sandbox_list("native", &json, NULL);
	free(json);
	return true;
}

static void callback_uses_the_default_home(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");

	import_image(f, context, list_default_home, NULL);
	assert_int_equal(rename("state", "was-used"), 0);
	finish_with_context(f, context);
}

static bool count_successes(void *count, const char *json, bool is_earlier)
{
	(void)is_earlier;
	*(int *)count += strstr(json, "\"exit_code\":0") != NULL;
	return true;
}

static void threads_of_pools_and_batches_use_the_home(void **state)
{
	static const char job[] = "{\"argv\":[\"true\"]}\n";
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");
	struct vitro_schedule *schedule = vitro_schedule_new();
	const int jobs = memfd_create("jobs", MFD_CLOEXEC);
	struct vitro_pool *pool;
	int successes = 0;

	set_script(f, "true");
	assert_ok(f, vitro_pool_new(f->spec, f->command, 2, &pool, f->err));
	for (int i = 0; i < 4; i++) {
		vitro_result_free(f->result);
		assert_ok(f, vitro_pool_run(pool, f->command, &f->result, f->err));
		assert_int_equal(write(jobs, job, strlen(job)), strlen(job));
	}
	vitro_pool_free(pool);
	assert_int_equal(lseek(jobs, 0, SEEK_SET), 0);
	vitro_schedule_set_receiver(schedule, count_successes, &successes);
	assert_ok(f, vitro_batch_run(f->spec, f->command, jobs, schedule, f->err));
	assert_int_equal(successes, 4);
	close(jobs);
	vitro_schedule_free(schedule);
	finish_with_context(f, context);
}

static void builds_and_audits_use_the_home(void **state)
{
	struct fixture *f = *state;
	struct vitro_context *context = use_context(f, "own");
	struct vitro_audit *audit = vitro_audit_new();
	struct vitro_build *build;
	char *json;

	assert_ok(f, vitro_spec_set_pull(f->spec, "never", f->err));
	assert_ok(f, vitro_build_new("/bin/true", &build, f->err));
	assert_ok(f, vitro_build_set_base(build, "host", f->err));
	assert_ok(f, vitro_build_run(build, "built", f->spec, NULL, &json, f->err));
	free(json);
	vitro_build_free(build);
	assert_ok(f, vitro_context_list_images(context, "native", &json, f->err));
	expect_report(json, "built");
	set_script(f, "true");
	assert_ok(f, vitro_audit_run(audit, f->spec, f->command, &json, f->err));
	expect_report(json, "vitro.audit/1");
	vitro_audit_free(audit);
	finish_with_context(f, context);
}

struct tenant {
	const char *home;
	pthread_t thread;
	struct vitro_context *context;
	struct vitro_sandbox *sandbox;
};

static void *start_named_sandbox(void *argument)
{
	struct tenant *tenant = argument;
	struct vitro_spec *spec = vitro_context_new_spec(tenant->context);

	if (spec && vitro_spec_set_name(spec, "same", NULL) == 0)
		vitro_sandbox_start(spec, NULL, &tenant->sandbox, NULL);
	vitro_spec_free(spec);
	return NULL;
}

static void threads_take_one_name_in_different_homes(void **state)
{
	struct fixture *f = *state;
	struct tenant tenants[] = { { .home = "a" }, { .home = "b" }, { .home = "c" } };
	const size_t count = sizeof(tenants) / sizeof(tenants[0]);

	for (size_t i = 0; i < count; i++) {
		assert_ok(f, vitro_context_new(tenants[i].home, &tenants[i].context, f->err));
		assert_int_equal(
			pthread_create(&tenants[i].thread, NULL, start_named_sandbox, &tenants[i]),
			0);
	}
	for (size_t i = 0; i < count; i++)
		pthread_join(tenants[i].thread, NULL);
	assert_int_equal(vitro_context_open_sandbox(NULL, "same", &f->sandbox, f->err),
			 VITRO_E_NO_SUCH_SANDBOX);
	for (size_t i = 0; i < count; i++) {
		assert_non_null(tenants[i].sandbox);
		assert_ok(f, vitro_sandbox_remove(tenants[i].sandbox, f->err));
		vitro_sandbox_free(tenants[i].sandbox);
		vitro_context_free(tenants[i].context);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(home_is_made_absolute),
		TEST(copy_of_a_spec_keeps_its_context),
		TEST(spec_from_json_has_the_context),
		TEST(handle_stays_in_its_home),
		TEST(own_home_is_not_given_to_a_sandbox),
		TEST(images_are_kept_in_the_home),
		TEST(callback_uses_the_default_home),
		TEST(threads_of_pools_and_batches_use_the_home),
		TEST(builds_and_audits_use_the_home),
		TEST(threads_take_one_name_in_different_homes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
