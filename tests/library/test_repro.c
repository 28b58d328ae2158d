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

int main(void)
{
	const struct CMUnitTest tests[] = { TEST(bytes_are_the_input_and_the_report_is_json) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
