/* vitro_repro_run(): an input as bytes. */
#include "harness.h"

#include <stdlib.h>

static void bytes_are_the_input_and_the_report_is_json(void **state)
{
	struct fixture *f = *state;
	struct vitro_repro *repro = vitro_repro_new();
	char *json;

	assert_int_equal(vitro_repro_add_expectation(repro, "output:(", f->err), VITRO_E_USAGE);
	assert_ok(f, vitro_repro_add_expectation(repro, "signal:11", f->err));
	set_script(f, "cat {poc}; test ! -s {poc} || kill -SEGV $$");
	assert_ok(f, vitro_repro_run(repro, f->spec, f->command, "a\0b", 3, &json, f->err));
	assert_contains(json, "\"status\":\"crash\"");
	assert_contains(json, "\"stdout\":\"a\\u0000b\"");
	assert_contains(json, "\"expectations\":[{\"expect\":\"signal:11\",\"met\":true}]");
	free(json);
	assert_ok(f, vitro_repro_run(repro, f->spec, f->command, NULL, 0, &json, f->err));
	assert_contains(json, "\"status\":\"clean\"");
	free(json);
	vitro_repro_free(repro);
}

static void minimized_input_is_a_new_file_that_the_report_names(void **state)
{
	struct fixture *f = *state;
	struct vitro_repro *repro = vitro_repro_new();
	char *json;

	assert_int_equal(vitro_repro_set_minimize(repro, "", 0, f->err), VITRO_E_USAGE);
	assert_ok(f, vitro_repro_set_minimize(repro, f->directory, 0, f->err));
	set_script(f, "! grep -q b {poc} || kill -SEGV $$");
	assert_ok(f, vitro_repro_run(repro, f->spec, f->command, "ab", 2, &json, f->err));
	assert_contains(json, "\"outcome\":\"finished\"");
	assert_contains(json, "/input.min\",\"bytes\":1,");
	free(json);
	vitro_repro_free(repro);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(bytes_are_the_input_and_the_report_is_json),
		TEST(minimized_input_is_a_new_file_that_the_report_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
