/* The changes to a project. */
#include "harness.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void add_project(struct fixture *f)
{
	assert_int_equal(mkdir("project", 0755), 0);
	assert_ok(f, vitro_spec_set(f->spec, "project", "project", f->err));
}

static void apply_and_free(struct fixture *f, struct vitro_changes *changes)
{
	char *json = NULL;

	assert_ok(f, vitro_changes_apply(changes, false, &json, f->err));
	assert_contains(json, "\"applied\":[\"reviewed\"]");
	assert_int_equal(access("project/reviewed", F_OK), 0);
	assert_int_equal(count_entries("project"), 1);
	free(json);
	vitro_changes_free(changes);
}

static void only_what_was_collected_is_applied(void **state)
{
	struct fixture *f = *state;
	struct vitro_changes *changes = NULL;
	bool has_unapplied = false;

	add_project(f);
	start_sandbox(f);
	exec_script(f, "echo >reviewed");
	assert_ok(f, vitro_sandbox_changes(f->sandbox, NULL, &changes, f->err));
	exec_script(f, "echo >later");
	assert_int_equal(vitro_changes_count(changes), 1);
	apply_and_free(f, changes);
	assert_ok(f, vitro_sandbox_has_unapplied(f->sandbox, &has_unapplied, f->err));
	assert_true(has_unapplied);
}

static void changes_outlive_a_one_shot_sandbox(void **state)
{
	struct fixture *f = *state;
	struct vitro_changes *changes = NULL;

	add_project(f);
	spawn_script(f, "echo >reviewed");
	assert_ok(f, vitro_process_wait_changes(f->process, &f->result, &changes, f->err));
	vitro_process_free(f->process);
	f->process = NULL;
	apply_and_free(f, changes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(only_what_was_collected_is_applied),
		TEST(changes_outlive_a_one_shot_sandbox),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
