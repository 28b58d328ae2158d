/* Checked setters, quantities and errors: all that needs no sandbox. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void sizes_parse_as_people_write_them(void **state)
{
	struct fixture *f = *state;
	const char *same[] = { "512m", "512M", "512MB", "512MiB", "0.5g", "536870912", NULL };
	const char *bad[] = { "", "m", "-1", "1x", "1.2.3", "nan", "99999999999999999999g", NULL };
	uint64_t bytes = 0;

	for (const char **text = same; *text; text++) {
		assert_ok(f, vitro_size_parse(*text, &bytes, f->err));
		assert_int_equal(bytes, 512 << 20);
	}
	for (const char **text = bad; *text; text++) {
		assert_true(vitro_size_parse(*text, &bytes, f->err) < 0);
		assert_contains(vitro_error_message(f->err), *text);
	}
}

static void durations_parse_as_people_write_them(void **state)
{
	struct fixture *f = *state;
	const struct {
		const char *text;
		uint64_t ms;
	} cases[] = {
		{ "0", 0 },	  { "2", 2000 },     { "1.5s", 1500 },	 { "500ms", 500 },
		{ "5m", 300000 }, { "2h", 7200000 }, { "1d", 86400000 },
	};
	uint64_t ms = 1;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		assert_ok(f, vitro_duration_parse(cases[i].text, &ms, f->err));
		assert_int_equal(ms, cases[i].ms);
	}
	assert_true(vitro_duration_parse("soon", &ms, f->err) < 0);
	assert_contains(vitro_error_message(f->err), "soon");
}

static void setters_turn_down_bad_values_with_or_without_an_error_object(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(vitro_spec_set_name(f->spec, "../up", f->err), VITRO_E_USAGE);
	assert_int_equal(vitro_error_code(f->err), VITRO_E_USAGE);
	assert_contains(vitro_error_message(f->err), "../up");
	assert_int_equal(vitro_spec_set_network(f->spec, "host", NULL), VITRO_E_REFUSED);
	assert_true(vitro_spec_set_engine(f->spec, "steam", NULL) < 0);
	assert_true(vitro_spec_set_memory(f->spec, 1, NULL) < 0);
	assert_true(vitro_spec_set_cpus(f->spec, NAN, NULL) < 0);
	assert_true(vitro_spec_set_pids_limit(f->spec, 0, NULL) < 0);
	assert_true(vitro_spec_set_default_limit(f->spec, VITRO_DISK, NAN, NULL) < 0);
	assert_true(vitro_spec_set_default_limit(f->spec, VITRO_PIDS, INFINITY, NULL) < 0);
	assert_true(vitro_spec_set_default_limit(f->spec, (enum vitro_limit)99, 1, NULL) < 0);
	assert_true(vitro_spec_add_port(f->spec, 8080, 0, NULL) < 0);
	assert_true(vitro_spec_add_tmpfs(f->spec, "relative", NULL, NULL) < 0);
	assert_true(vitro_command_set_env(f->command, "A=B", "value", NULL) < 0);
	assert_true(vitro_command_set_secret(f->command, "UNSET_HERE", NULL, NULL) < 0);
	assert_int_equal(vitro_command_add_env_file(f->command, "absent", NULL),
			 VITRO_E_NO_SUCH_PATH);
}

static void error_becomes_one_line_of_json_whatever_it_quotes(void **state)
{
	struct fixture *f = *state;
	char *json;

	assert_int_equal(vitro_error_set(f->err, VITRO_E_NAME_TAKEN, "a\n\xff", NULL),
			 VITRO_E_NAME_TAKEN);
	assert_string_equal(vitro_error_message(f->err), "a\n\xff");
	assert_string_equal(vitro_error_hint(f->err), "");
	json = vitro_error_to_json(f->err);
	assert_contains(json, "\"vitro.error/1\"");
	assert_contains(json, "\"name_taken\"");
	assert_contains(json, "a\\n");
	assert_null(strchr(json, '\xff'));
	free(json);
}

static void every_free_function_accepts_null(void **state)
{
	(void)state;
	vitro_error_free(NULL);
	vitro_spec_free(NULL);
	vitro_cancel_free(NULL);
	vitro_command_free(NULL);
	vitro_result_free(NULL);
	vitro_process_free(NULL);
	vitro_sandbox_free(NULL);
	assert_contains(vitro_version(), ".");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(sizes_parse_as_people_write_them),
		TEST(durations_parse_as_people_write_them),
		TEST(setters_turn_down_bad_values_with_or_without_an_error_object),
		TEST(error_becomes_one_line_of_json_whatever_it_quotes),
		TEST(every_free_function_accepts_null),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
