/* An agent's run, from its profile to its changes. */
#include "harness.h"

#include <stdlib.h>
#include <sys/stat.h>

static int start_agent(struct fixture *f, struct vitro_agent *agent, const char *script,
		       struct vitro_sandbox **sandbox)
{
	return vitro_agent_start(agent, f->spec, (const char *const[]){ "-c", script, NULL },
				 f->command, sandbox, f->err);
}

static void run_and_finish(struct fixture *f, size_t change_count)
{
	struct vitro_changes *changes = NULL;
	struct vitro_result *result = NULL;
	char *json = NULL;

	assert_ok(f, vitro_sandbox_exec(f->sandbox, f->command, &result, f->err));
	assert_ok(f, vitro_agent_finish(f->sandbox, result, &changes, &json, f->err));
	assert_int_equal(vitro_changes_count(changes), change_count);
	assert_contains(json, "\"schema\":\"vitro.agent/1\"");
	assert_int_equal(count_entries("project"), 0);
	free(json);
	vitro_changes_free(changes);
	vitro_result_free(result);
}

static void sandbox_is_resumed_once_its_agent_is_freed(void **state)
{
	struct fixture *f = *state;
	struct vitro_agent *first = NULL, *second = NULL;
	struct vitro_sandbox *resumed = NULL;

	assert_int_equal(mkdir("project", 0755), 0);
	assert_ok(f, vitro_spec_set(f->spec, "project", "project", f->err));
	assert_ok(f, vitro_spec_set_name(f->spec, "job", f->err));
	assert_ok(f, vitro_agent_new("shell", &first, f->err));
	assert_ok(f, vitro_agent_new("shell", &second, f->err));
	set_script(f, "false");
	assert_ok(f, start_agent(f, first, "echo >one", &f->sandbox));
	run_and_finish(f, 1);
	assert_int_equal(start_agent(f, second, "true", &resumed), VITRO_E_NAME_TAKEN);
	vitro_agent_free(first);
	assert_int_equal(start_agent(f, second, "cp one two", &resumed), 1);
	vitro_sandbox_free(f->sandbox);
	f->sandbox = resumed;
	run_and_finish(f, 2);
	vitro_agent_free(second);
}

static void unknown_profile_gives_no_agent(void **state)
{
	struct fixture *f = *state;
	struct vitro_agent *agent = NULL;

	assert_true(vitro_agent_new("absent", &agent, f->err) < 0);
	assert_contains(vitro_error_message(f->err), "absent");
	assert_null(agent);
	vitro_agent_free(agent);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(sandbox_is_resumed_once_its_agent_is_freed),
		TEST(unknown_profile_gives_no_agent),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
