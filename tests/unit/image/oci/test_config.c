#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "image/oci/config.h"

#define HEX "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define NO_LAYERS "\"rootfs\": {\"type\": \"layers\"}"

static int parse(const char *text, struct stored_image *image)
{
	const struct buffer bytes = { .data = (char *)text, .size = strlen(text) };

	return config_parse(&bytes, image, NULL);
}

static void settings_are_read_as_builders_write_them(void **state)
{
	AUTO_STORED_IMAGE struct stored_image image = { 0 };

	(void)state;
	assert_int_equal(parse("{" NO_LAYERS ", \"config\": {\"User\": \"\", \"Entrypoint\": null,"
			       "\"Cmd\": \"sh\", \"Env\": [\"UNSET\", \"A=b=c\"]}}",
			       &image),
			 0);
	assert_null(image.defaults.user);
	assert_int_equal(image.defaults.entrypoint.count, 0);
	assert_string_equal(image.defaults.cmd.items[0], "sh");
	assert_int_equal(image.defaults.env.count, 1);
	assert_string_equal(env_get(&image.defaults.env, "A"), "b=c");
}

static void malformed_settings_are_refused_and_not_ignored(void **state)
{
	static const char *const bad[] = {
		"[]",
		"{" NO_LAYERS ", \"os\": \"windows\"}",
		"{" NO_LAYERS ", \"config\": {\"User\": 1000}}",
		"{" NO_LAYERS ", \"config\": {\"User\": \"a\\u0000b\"}}",
		"{" NO_LAYERS ", \"config\": {\"Cmd\": [1]}}",
		"{\"rootfs\": {\"type\": \"layers\", \"diff_ids\": [\"sha256:" HEX "\"]}}",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		AUTO_STORED_IMAGE struct stored_image image = { 0 };

		assert_int_equal(parse(bad[i], &image), VITRO_E_BAD_INPUT);
	}
}

static void a_history_tells_of_every_layer_or_of_none(void **state)
{
	const struct digest id = { HEX };
	json_auto_t *config = config_new();

	(void)state;
	assert_int_equal(config_add_layer(config, &id, "first", NULL), 0);
	assert_int_equal(json_array_size(json_object_get(config, "history")), 1);
	json_object_del(config, "history");
	assert_int_equal(config_add_layer(config, &id, "second", NULL), 0);
	assert_int_equal(json_array_size(json_object_get(config, "history")), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(settings_are_read_as_builders_write_them),
		cmocka_unit_test(malformed_settings_are_refused_and_not_ignored),
		cmocka_unit_test(a_history_tells_of_every_layer_or_of_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
