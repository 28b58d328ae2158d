/* The vitro.events/1 report. test_observe.c tests what is observed in detail. */
#include "harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *events_of(struct fixture *f, enum vitro_observe what, const char *script)
{
	char *json = NULL;

	assert_ok(f, vitro_command_set_observe(f->command, what, f->err));
	run_script(f, script);
	assert_ok(f, vitro_result_events(f->result, &json, f->err));
	return json;
}

static void programs_files_and_connections_are_reported(void **state)
{
	char *json = events_of(*state, VITRO_OBSERVE_FILES,
			       "/bin/echo hello >/tmp/made; bash -c ': </dev/tcp/127.0.0.1/9'");

	assert_contains(json, "{\"schema\":\"vitro.events/1\",\"final\":true,");
	assert_contains(json, "{\"argv\":[\"/bin/echo\",\"hello\"],");
	assert_contains(
		json,
		"{\"path\":\"/tmp/made\",\"existed\":false,\"opened\":true,\"for_writing\":true,");
	assert_contains(json, "\"address\":\"127.0.0.1\",\"port\":9,");
	free(json);
}

static void files_that_were_not_asked_for_are_a_gap(void **state)
{
	char *json = events_of(*state, VITRO_OBSERVE_ACTIVITY, ": >/tmp/made");

	assert_contains(json, "\"files\":[]");
	assert_contains(json, "{\"list\":\"files\",\"entirely\":true,");
	free(json);
}

static void secrets_are_masked(void **state)
{
	struct fixture *f = *state;
	char *json;

	assert_ok(f, vitro_command_set_secret(f->command, "TOKEN", "correct-horse", f->err));
	json = events_of(f, VITRO_OBSERVE_FILES, "/bin/echo $TOKEN >/tmp/$TOKEN; $TOKEN");
	assert_contains(json, "[\"/bin/echo\",\"***\"]");
	assert_contains(json, "\"/tmp/***\"");
	assert_null(strstr(json, "correct-horse"));
	free(json);
}

static void events_arrive_while_the_command_runs(void **state)
{
	struct fixture *f = *state;
	bool has_ended = false;
	char *json = NULL;

	start_sandbox(f);
	assert_ok(f, vitro_command_set_observe(f->command, VITRO_OBSERVE_ACTIVITY, f->err));
	spawn_script(f, "/bin/sleep 600; :");
	assert_int_equal(vitro_process_events(f->process, &json, &has_ended, f->err),
			 VITRO_E_USAGE);
	for (enum vitro_stream stream = VITRO_STDIN; stream <= VITRO_STDERR; stream++)
		close(vitro_process_take_stream(f->process, stream));
	while (!json || !strstr(json, "[\"/bin/sleep\",\"600\"]")) {
		free(json);
		wait_until_readable(vitro_process_end_fd(f->process));
		assert_ok(f, vitro_process_events(f->process, &json, &has_ended, f->err));
		assert_false(has_ended);
	}
	assert_contains(json, "\"final\":false");
	free(json);
}

static void unobserved_command_has_no_events(void **state)
{
	struct fixture *f = *state;
	bool has_ended;
	char *json;

	assert_int_equal(vitro_command_set_observe(f->command, (enum vitro_observe)3, f->err),
			 VITRO_E_USAGE);
	spawn_script(f, "true");
	for (enum vitro_stream stream = VITRO_STDIN; stream <= VITRO_STDERR; stream++)
		close(vitro_process_take_stream(f->process, stream));
	assert_int_equal(vitro_process_events(f->process, &json, &has_ended, f->err),
			 VITRO_E_USAGE);
	wait_for_process(f);
	assert_int_equal(vitro_result_events(f->result, &json, f->err), VITRO_E_USAGE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(programs_files_and_connections_are_reported),
		TEST(files_that_were_not_asked_for_are_a_gap),
		TEST(secrets_are_masked),
		TEST(events_arrive_while_the_command_runs),
		TEST(unobserved_command_has_no_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
