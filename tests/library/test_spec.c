/* Setting a spec by name, building one from JSON, and copying one. */
#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void use_spec(struct fixture *f, struct vitro_spec *spec)
{
	assert_non_null(spec);
	vitro_spec_free(f->spec);
	f->spec = spec;
}

static void use_json(struct fixture *f, const char *json)
{
	struct vitro_spec *spec;

	assert_ok(f, vitro_spec_from_json(json, &spec, f->err));
	use_spec(f, spec);
}

static void assert_rejected(struct fixture *f, const char *json, int code, const char *message)
{
	struct vitro_spec *spec;

	assert_int_equal(vitro_spec_from_json(json, &spec, NULL), code);
	assert_int_equal(vitro_spec_from_json(json, &spec, f->err), code);
	assert_null(spec);
	assert_contains(vitro_error_message(f->err), message);
}

static void assert_limit(const struct fixture *f, enum vitro_limit limit, double value)
{
	assert_true(vitro_result_limit_value(f->result, limit) == value);
}

/* Returns the end to read, which the caller closes. `path` names it. */
static int pipe_with(const char *text, char path[static 32])
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
	close(ends[1]);
	snprintf(path, 32, "/dev/fd/%d", ends[0]);
	return ends[0];
}

static void settings_take_the_text_of_their_flags(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_spec_set(f->spec, "memory", "1g", f->err));
	assert_ok(f, vitro_spec_set(f->spec, "memory", "64m", f->err));
	assert_ok(f, vitro_spec_set(f->spec, "tmpfs", "/a", f->err));
	assert_ok(f, vitro_spec_set(f->spec, "tmpfs", "/b:mode=700", f->err));
	run_script(f, "stat -c %a /a /b");
	assert_string_equal(stdout_of(f), "1777\n700\n");
	assert_limit(f, VITRO_MEMORY, 64 << 20);
}

static void a_switch_can_be_turned_on_and_off(void **state)
{
	struct fixture *f = *state;

	assert_ok(f, vitro_spec_set(f->spec, "read-only", NULL, f->err));
	run_script(f, "touch /file");
	assert_int_equal(vitro_result_status(f->result), 1);
	assert_ok(f, vitro_spec_set(f->spec, "read-only", "false", f->err));
	run_script(f, "touch /file");
	assert_int_equal(vitro_result_status(f->result), 0);
}

static void a_bad_name_or_value_is_explained(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(vitro_spec_set(f->spec, "read_only", "true", f->err), VITRO_E_USAGE);
	assert_string_equal(vitro_error_message(f->err), "'read_only' is not a sandbox setting");
	assert_contains(vitro_error_hint(f->err), "read-only");
	assert_int_equal(vitro_spec_set(f->spec, "memory", NULL, f->err), VITRO_E_USAGE);
	assert_string_equal(vitro_error_message(f->err), "memory needs a value");
	assert_int_equal(vitro_spec_set(f->spec, "read-only", "yes", NULL), VITRO_E_USAGE);
	assert_int_equal(vitro_spec_set(f->spec, "wait-port", "65536", NULL), VITRO_E_USAGE);
	assert_int_equal(vitro_spec_set(f->spec, "publish", "0.0.0.0:80:80", NULL),
			 VITRO_E_REFUSED);
}

static void settings_describe_themselves(void **state)
{
	const struct vitro_setting *memory = vitro_setting_find("memory"), *setting;
	size_t count = 0;

	(void)state;
	for (; (setting = vitro_setting_at(count)); count++)
		assert_ptr_equal(vitro_setting_find(vitro_setting_name(setting)), setting);
	assert_true(count > 20);
	assert_null(vitro_setting_find("--memory"));
	assert_int_equal(vitro_setting_letter(memory), 'm');
	assert_string_equal(vitro_setting_value_name(memory), "SIZE");
	assert_contains(vitro_setting_help(memory), "Memory limit");
	assert_string_equal(vitro_setting_default(memory), "2g");
	assert_int_equal(vitro_setting_value_type(memory), VITRO_SETTING_SIZE);
	assert_false(vitro_setting_is_repeatable(memory));
	assert_null(vitro_setting_suggestions(memory)[0]);
	assert_string_equal(vitro_setting_suggestions(vitro_setting_find("network"))[0], "none");
	assert_int_equal(vitro_setting_scope(vitro_setting_find("ttl")), VITRO_FOR_START);
}

static void json_takes_strings_numbers_booleans_and_arrays(void **state)
{
	struct fixture *f = *state;

	use_json(f, "{\"memory\": 67108864, \"disk\": \"8m\", \"cpus\": 0.1, \"pids-limit\": 32,"
		    " \"read-only\": true, \"tmpfs\": [\"/a\", \"/b\"], \"allow-path\": \".\","
		    " \"ttl\": 1.5, \"image\": null}");
	run_script(f, "touch /a/file /b/file && ! touch /file");
	assert_int_equal(vitro_result_status(f->result), 0);
	assert_limit(f, VITRO_MEMORY, 64 << 20);
	assert_limit(f, VITRO_DISK, 8 << 20);
	assert_limit(f, VITRO_CPUS, 0.1);
	assert_limit(f, VITRO_PIDS, 32);
}

static void an_empty_object_gives_the_defaults(void **state)
{
	struct fixture *f = *state;

	use_json(f, "{}");
	run_script(f, "true");
	assert_limit(f, VITRO_MEMORY, 2147483648.0);
	assert_limit(f, VITRO_PIDS, 256);
}

static void a_json_error_names_the_key_and_the_type(void **state)
{
	static const char *const cases[][2] = {
		{ "{\"memroy\": null}", "'memroy' is not a sandbox setting" },
		{ "{\"read-only\": \"true\"}", "read-only: expected true or false, not a string" },
		{ "{\"image\": 3}", "image: expected a string, not an integer" },
		{ "{\"image\": [\"host\"]}", "image: expected a string, not an array" },
		{ "{\"pids-limit\": 1.5}",
		  "pids-limit: expected an integer, not a floating-point" },
		{ "{\"memory\": true}", "memory: expected a number of bytes or a string" },
		{ "{\"tmpfs\": [\"/a\", null]}", "tmpfs: expected a string or an array of them" },
		{ "{\"wait-port\": [80, 0]}", "wait-port: '0' is not a port" },
		{ "[]", "must be a JSON object, not an array" },
		{ "{\"disk\": -1}", "disk: '-1' is not a size" },
	};
	struct fixture *f = *state;

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
		assert_rejected(f, cases[i][0], VITRO_E_USAGE, cases[i][1]);
	assert_contains(vitro_error_hint(f->err), "512m");
	assert_rejected(f, "{\"network\": \"host\"}", VITRO_E_REFUSED, "network: ");
}

static void ambiguous_or_broken_json_is_rejected(void **state)
{
	struct fixture *f = *state;

	assert_rejected(f, "{\n\"memory\": ", VITRO_E_BAD_INPUT, "line 2");
	assert_rejected(f, "{\"cpus\": 1, \"cpus\": 2}", VITRO_E_BAD_INPUT, "duplicate");
	assert_rejected(f, "{\"user\": \"a\\u0000b\"}", VITRO_E_BAD_INPUT, "line 1");
}

static void the_order_of_keys_does_not_matter(void **state)
{
	struct fixture *f = *state;

	use_json(f, "{\"wait-port\": 81, \"wait-timeout\": 0.05}");
	assert_true(vitro_sandbox_start(f->spec, NULL, &f->sandbox, f->err) < 0);
	assert_contains(vitro_error_message(f->err), "50 ms");
}

static void a_copy_is_independent_of_its_original(void **state)
{
	struct fixture *f = *state;
	struct vitro_spec *copy;

	use_json(f, "{\"memory\": \"64m\", \"tmpfs\": \"/a\"}");
	copy = vitro_spec_copy(f->spec);
	assert_non_null(copy);
	assert_ok(f, vitro_spec_set(f->spec, "memory", "32m", f->err));
	assert_ok(f, vitro_spec_set(f->spec, "tmpfs", "/b", f->err));
	use_spec(f, copy);
	run_script(f, "test -d /a && ! test -d /b");
	assert_int_equal(vitro_result_status(f->result), 0);
	assert_limit(f, VITRO_MEMORY, 64 << 20);
}

static void a_copy_keeps_what_its_original_read_from_a_pipe(void **state)
{
	struct fixture *f = *state;
	char path[32];
	const int fd = pipe_with("read once", path);

	assert_ok(f, vitro_spec_add_copy(f->spec, path, "/file", f->err));
	close(fd);
	use_spec(f, vitro_spec_copy(f->spec));
	run_script(f, "cat /file");
	assert_string_equal(stdout_of(f), "read once");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(settings_take_the_text_of_their_flags),
		TEST(a_switch_can_be_turned_on_and_off),
		TEST(a_bad_name_or_value_is_explained),
		TEST(settings_describe_themselves),
		TEST(json_takes_strings_numbers_booleans_and_arrays),
		TEST(an_empty_object_gives_the_defaults),
		TEST(a_json_error_names_the_key_and_the_type),
		TEST(ambiguous_or_broken_json_is_rejected),
		TEST(the_order_of_keys_does_not_matter),
		TEST(a_copy_is_independent_of_its_original),
		TEST(a_copy_keeps_what_its_original_read_from_a_pipe),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
